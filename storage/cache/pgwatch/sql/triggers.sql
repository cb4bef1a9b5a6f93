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
	SELECT format(E'SELECT v FROM (SELECT (%s\n)::text COLLATE "C" FROM %s AS %I) r(v) WHERE v IS NOT NULL', w.expression, rows, w.relname)
	FROM unnest(CASE WHEN by_row THEN '{(SELECT OLD.*),(SELECT NEW.*)}' ELSE '{pgwatch_old,pgwatch_new}' END::text[]) rows);

-- The function runs as its owner, since a writer may have no rights on the log.
-- A date or a number must give the same text whatever the writer's settings.
EXECUTE format('CREATE FUNCTION %I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT %s AS %L', w.id,
	CASE WHEN NOT EXISTS (SELECT FROM pg_attribute
		WHERE attrelid = w.followed AND '"' || attname || '"' = w.expression AND atttypid = ANY ('{int2,int4,int8,text,varchar,uuid}'::regtype[]))
	THEN 'SET DateStyle = ISO SET TimeZone = UTC SET IntervalStyle = postgres SET bytea_output = hex SET extra_float_digits = 1' END,
	format($body$
#variable_conflict use_column
DECLARE
	listed text[];
	drawn  integer;
	fired  integer;
BEGIN
	-- The log was dropped by hand. That stops its followers, but no writer.
	IF to_regclass('pgwatch_slots') IS NULL THEN
		RETURN NULL;
	END IF;
	IF TG_LEVEL = 'ROW' THEN
		fired := set_config('pgwatch.%1$s', (coalesce(nullif(current_setting('pgwatch.%1$s', true), ''), '0')::integer + 1)::text, true);
		IF fired > 5001 THEN
			RETURN NULL;
		END IF;
	END IF;

	-- This block writes nothing, so it takes no transaction id of its own.
	BEGIN
		IF TG_OP = 'UPDATE' THEN
			listed := ARRAY(%2$s UNION ALL %3$s LIMIT 50001);
		ELSIF TG_OP = 'INSERT' THEN
			listed := ARRAY(%3$s LIMIT 50001);
		ELSE
			listed := ARRAY(%2$s LIMIT 50001);
		END IF;
	EXCEPTION WHEN OTHERS THEN
		listed := NULL; -- the expression failed, perhaps because its column is gone
	END;
	IF cardinality(listed) BETWEEN 50 AND 50000 THEN
		listed := ARRAY(SELECT DISTINCT unnest(listed));
	END IF;
	IF cardinality(listed) > 5000 OR fired > 5000 THEN
		listed := NULL;
	ELSIF cardinality(listed) = 0 THEN
		RETURN NULL;
	END IF;

	-- A long list takes more slots, which bounds the log's size and not only its rows.
	FOR i IN 0..coalesce(cardinality(listed), 0) / 50 LOOP
		drawn := nextval('pgwatch_slots');
		IF drawn %% 251 = 0 THEN
			PERFORM pgwatch_sweep(drawn);
		END IF;
	END LOOP;
	INSERT INTO pgwatch_changes (slot, watch, changed) VALUES (drawn, '%1$s', listed);
	RETURN NULL;
END $body$, w.id, source[1], source[2]));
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
