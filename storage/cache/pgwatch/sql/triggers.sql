-- Start from nothing. Triggers that came along from another schema go by name.
IF to_regproc(w.id) IS NOT NULL THEN
	EXECUTE format('DROP FUNCTION %I() CASCADE', w.id);
END IF;
FOR op IN SELECT tgrelid::regclass AS member, tgname FROM pg_trigger
	WHERE tgrelid IN (SELECT pgwatch_family(w.followed)) AND starts_with(tgname, w.id) AND tgparentid = 0
LOOP
	EXECUTE format('DROP TRIGGER %I ON %s', op.tgname, op.member);
END LOOP;

-- source holds the queries for the values of the old rows and of the new ones.
by_row := pgwatch_needs_row_trigger(w.followed);
source := ARRAY(
	SELECT format(E'SELECT v FROM (SELECT (%s\n)::pg_catalog.text COLLATE pg_catalog."C" FROM %s AS %I) r(v) WHERE v IS NOT NULL', w.expression, rows, w.relname)
	FROM unnest(CASE WHEN by_row THEN '{(SELECT OLD.*),(SELECT NEW.*)}' ELSE '{pgwatch_old,pgwatch_new}' END::text[]) rows);

-- The function runs as its owner, since a writer may have no rights on the log. An
-- expression must mean the same, and a date or a number give the same text, whatever
-- the writer's settings. Switching settings slows every write, though, and a column
-- of a simple type needs none. So the function must not rely on the search path: it
-- gives the schema of every name, even of an operator.
EXECUTE format('CREATE FUNCTION %I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %s AS %L', w.id,
	CASE WHEN NOT EXISTS (SELECT FROM pg_attribute
		WHERE attrelid = w.followed AND '"' || attname || '"' = w.expression AND atttypid = ANY ('{int2,int4,int8,text,varchar,uuid}'::regtype[]))
	THEN 'SET search_path FROM CURRENT SET DateStyle = ISO SET TimeZone = UTC SET IntervalStyle = postgres SET bytea_output = hex SET extra_float_digits = 1' END,
	format($body$
#variable_conflict use_column
DECLARE
	listed pg_catalog.text[]; -- NULL stands for every row
	drawn  integer;
BEGIN
	-- The log was dropped by hand. That stops its followers, but no writer.
	IF pg_catalog.to_regclass(%5$L) IS NULL THEN
		RETURN NULL;
	END IF;
	%6$s
	-- This block writes nothing, so it takes no transaction id of its own.
	BEGIN
		IF TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN
			listed := ARRAY(%2$s UNION ALL %3$s LIMIT 50001);
		ELSIF TG_OP OPERATOR(pg_catalog.=) 'INSERT' THEN
			listed := ARRAY(%3$s LIMIT 50001);
		ELSE
			listed := ARRAY(%2$s LIMIT 50001);
		END IF;
	EXCEPTION WHEN OTHERS THEN
		listed := NULL; -- the expression failed, perhaps because its column is gone
	END;

	-- Most statements list a few values. That case is handled here, to save a call.
	IF pg_catalog.array_length(listed, 1) OPERATOR(pg_catalog.<) 50 THEN
		drawn := pg_catalog.nextval(%5$L);
		IF drawn OPERATOR(pg_catalog.%%) 251 OPERATOR(pg_catalog.=) 0 THEN
			PERFORM %4$s.pgwatch_sweep(drawn);
		END IF;
		INSERT INTO %4$s.pgwatch_changes (slot, watch, changed) VALUES (drawn, '%1$s', listed);
	ELSIF listed IS NULL OR pg_catalog.array_length(listed, 1) IS NOT NULL THEN
		PERFORM %4$s.pgwatch_log_many('%1$s', listed);
	END IF;
	RETURN NULL;
END $body$, w.id, source[1], source[2], w.home, w.home || '.pgwatch_slots',
	CASE WHEN by_row THEN format('IF %s.pgwatch_too_many_rows(%L) THEN RETURN NULL; END IF;', w.home, w.id) END));
EXECUTE format('REVOKE ALL ON FUNCTION %1$I FROM PUBLIC; GRANT EXECUTE ON FUNCTION %1$I TO %2$s', w.id, w.relowner::regrole);

IF by_row THEN
	-- Postgres copies a row trigger to every partition, also to later ones, but not to a table that inherits.
	FOR member IN SELECT oid FROM pg_class
		WHERE oid IN (SELECT pgwatch_family(w.followed)) AND (oid = w.followed OR NOT relispartition)
	LOOP
		EXECUTE format('CREATE TRIGGER %1$I AFTER INSERT OR UPDATE OR DELETE ON %2$s FOR EACH ROW EXECUTE FUNCTION %1$I()', w.id, member);
	END LOOP;
ELSE
	FOR op IN VALUES ('insert', 'NEW TABLE pgwatch_new'), ('delete', 'OLD TABLE pgwatch_old'), ('update', 'OLD TABLE pgwatch_old NEW TABLE pgwatch_new') LOOP
		EXECUTE format('CREATE TRIGGER %I AFTER %s ON %s REFERENCING %s FOR EACH STATEMENT EXECUTE FUNCTION %I()',
			w.id || '_' || op.column1, op.column1, w.followed, op.column2, w.id);
	END LOOP;
END IF;
PERFORM pgwatch_enable_always(w.followed, w.id);
