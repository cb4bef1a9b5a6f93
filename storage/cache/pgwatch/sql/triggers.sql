-- Start from nothing. Triggers that came along from another schema go by name.
{{template "drop.sql"}}
FOR op IN SELECT tgrelid::regclass AS member, tgname FROM pg_trigger
	WHERE tgrelid IN (SELECT pgwatch_family(w.followed)) AND starts_with(tgname, w.id) AND tgparentid = 0
LOOP
	EXECUTE format('DROP TRIGGER %I ON %s', op.tgname, op.member);
END LOOP;

-- source gives the rows of one side, old or new. A row trigger's query must name
-- the table, or sessions would keep their plans for it when its columns change.
by_row := pgwatch_needs_row_trigger(w.followed);
source := CASE WHEN by_row THEN '(SELECT %s.* WHERE %L::pg_catalog.regclass IS NOT NULL)' ELSE 'pgwatch_%s' END;

-- An expression must mean the same, and a date or a number give the same text,
-- whatever the writer's settings. Switching settings slows every write, though,
-- and a column of a simple type needs none.
simple_column := (SELECT quote_literal(attname) FROM pg_attribute
	WHERE attrelid = w.followed AND '"' || attname || '"' = w.expression AND pgwatch_is_simple(atttypid));
settings := CASE WHEN simple_column IS NULL THEN 'SET search_path FROM CURRENT SET standard_conforming_strings = on '
	|| 'SET DateStyle = ISO SET TimeZone = UTC SET IntervalStyle = postgres SET bytea_output = hex SET extra_float_digits = 1' END;

-- Once a column is gone, its name could pass for the whole row or for a variable such as FOUND.
-- An outer query that has each name twice makes that an error. pgwatch_state checks a simple column.
decoys := CASE WHEN simple_column IS NULL THEN (
	SELECT format(' FROM (SELECT %1$s) pgwatch_once, (SELECT %1$s) pgwatch_twice', string_agg(format('NULL AS %I', attname), ', '))
	FROM pg_attribute WHERE attrelid = w.followed AND attnum > 0 AND NOT attisdropped) END;

-- Each kind of write has a function of its own, because every step in it slows the writers.
FOR op IN
	SELECT event, w.id || '_' || event AS name,
		string_agg(format('%1$s TABLE pgwatch_%1$s', side), ' ') AS transition_tables,
		string_agg(format(E'SELECT (%s\n)::pg_catalog.text FROM %s AS %I',
			w.expression, format(source, side, format('%s.%I', w.home, w.relname)), w.relname), ' UNION ALL ') AS changed_values
	FROM (VALUES ('insert', 'new'), ('update', 'old'), ('update', 'new'), ('delete', 'old')) sides(event, side) GROUP BY event
LOOP
	-- The function runs as its owner, since a writer may have no rights on the log.
	-- It may run on the writer's search path, so it gives the schema of every name.
	EXECUTE format('CREATE FUNCTION %I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %s AS %L', op.name, settings, format($body$
#variable_conflict use_column
DECLARE
	listed pg_catalog.text[]; -- NULL stands for every row
BEGIN
	-- The INSERT stays outside this block, or each call would use up a subtransaction id.
	BEGIN
		%5$s
		-- Naming the log costs nothing, and makes this fail once the log is gone.
		listed := CASE WHEN %4$L::pg_catalog.regclass IS NOT NULL THEN ARRAY(%2$s LIMIT 50001) END%6$s;
	EXCEPTION WHEN OTHERS THEN
		IF pg_catalog.to_regclass(%4$L) IS NULL THEN
			RETURN NEW; -- The log was dropped by hand. That stops its followers, but no writer.
		END IF;
		listed := NULL; -- The expression failed, perhaps because its column is gone.
	END;

	IF %3$s.pgwatch_is_routine(listed) THEN
		INSERT INTO %3$s.pgwatch_changes (watch, changed) VALUES ('%1$s', listed);
	ELSIF listed IS NULL OR pg_catalog.array_length(listed, 1) IS NOT NULL THEN
		PERFORM %3$s.pgwatch_log('%1$s', listed);
	END IF;
	RETURN NEW; -- The result is ignored, and NEW is cheaper to return than NULL.
END $body$, w.id, op.changed_values, w.home, w.home || '.pgwatch_changes',
		CASE WHEN by_row THEN format('IF %s.pgwatch_too_many_rows(%L) THEN RETURN NEW; END IF;', w.home, w.id) END, decoys));
	EXECUTE format('REVOKE ALL ON FUNCTION %1$I FROM PUBLIC; GRANT EXECUTE ON FUNCTION %1$I TO %2$s', op.name, w.relowner::regrole);

	-- Postgres copies a row trigger to every partition, also to later ones, but not to a table that inherits.
	FOR member IN SELECT oid FROM pg_class
		WHERE oid IN (SELECT pgwatch_family(w.followed)) AND (oid = w.followed OR NOT relispartition)
	LOOP
		EXECUTE format('CREATE TRIGGER %1$I AFTER %2$s ON %3$s %4$s EXECUTE FUNCTION %1$I(%5$s)', op.name, op.event, member,
			CASE WHEN by_row THEN 'FOR EACH ROW' ELSE 'REFERENCING ' || op.transition_tables || ' FOR EACH STATEMENT' END, simple_column);
	END LOOP;
END LOOP;
PERFORM pgwatch_enable_always(w.followed, w.id);
