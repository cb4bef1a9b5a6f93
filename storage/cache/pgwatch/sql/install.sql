IF current_setting('server_version_num')::integer < 140000 THEN
	RAISE 'following a table needs Postgres 14 or later';
ELSIF w.followed IS NULL THEN
	RAISE 'there is no table %', quote_ident(w.name);
ELSIF w.relkind NOT IN ('r', 'p') THEN
	RAISE '% is not a table: follow the tables that it reads', w.followed;
END IF;

-- Everything is made in the table's schema, and the functions keep this path.
PERFORM set_config('search_path', w.home || ', pg_temp', true);
IF to_regclass('pgwatch_last_sweeper') IS NOT NULL AND to_regclass('pgwatch_fleets') IS NOT NULL
	AND to_regproc('pgwatch_read_log') IS NOT NULL AND to_regproc('pgwatch_state') IS NOT NULL
	AND EXISTS (SELECT FROM pg_proc WHERE oid = to_regproc(w.id || '_update') AND strpos(prosrc, quote_literal(w.home || '.pgwatch_changes')) > 0)
THEN
	CONTINUE WHEN pgwatch_state(w.followed, w.id) IS NOT NULL;
END IF;

-- A mistake in the expression is an error now, and not at the first write.
EXECUTE format(E'SELECT (%s\n)::text FROM %s AS %I LIMIT 0', w.expression, w.followed, w.relname);
IF w.expression = '"' || replace(w.relname, '"', '""') || '"' THEN
	-- Without such a column, the table's own name would pass for the whole row.
	EXECUTE format('SELECT %1$I.%1$I FROM %2$s AS %1$I LIMIT 0', w.relname, w.followed);
END IF;

{{template "log.sql"}}
{{template "state.sql"}}
{{template "sync.sql"}}
{{template "read.sql"}}
{{template "triggers.sql"}}
