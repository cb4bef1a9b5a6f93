CREATE OR REPLACE FUNCTION pgwatch_family(followed regclass) RETURNS SETOF oid
LANGUAGE sql STABLE AS $$
	WITH RECURSIVE family(member) AS (
		SELECT followed::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = member)
	SELECT member FROM family
$$;

-- Statement triggers fire only on the table that a statement names, and not at
-- all for logical replication.
CREATE OR REPLACE FUNCTION pgwatch_needs_row_trigger(member oid) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = member AND relkind = 'p')
		OR EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = member OR inhparent = member)
		OR EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = member);
END $$;

-- The values of a simple type give the same text under any settings.
CREATE OR REPLACE FUNCTION pgwatch_is_simple(column_type oid) RETURNS boolean
RETURN column_type = ANY ('{int2,int4,int8,text,varchar,uuid}'::regtype[]::oid[]);

-- pgwatch_state is NULL if a write to the table could go unlogged, or be logged
-- wrongly. Otherwise it is a text that changes with whatever can alter rows past
-- the triggers. A catalogue row has a new xmin after a change, even one that was undone.
CREATE OR REPLACE FUNCTION pgwatch_state(followed regclass, watch text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
	RETURN (
		SELECT CASE WHEN bool_and(t.usable = 3 AND (t.by_row OR NOT pgwatch_needs_row_trigger(member))) THEN concat_ws(' ',
			-- While the schema has another name, the triggers cannot find the log.
			(SELECT n.xmin FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = followed),
			-- The columns change with a migration, and when the table gains or loses a parent.
			ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = followed AND attnum > 0 ORDER BY attnum),
			-- TRUNCATE and a rewrite give a table a new file, and partitions come and go.
			string_agg(concat_ws(' ', member, t.versions, (SELECT relfilenode FROM pg_class WHERE oid = member),
				(SELECT count(*) FROM pg_inherits WHERE inhrelid = member AND inhdetachpending)), ' ' ORDER BY member)) END
		FROM pgwatch_family(followed) member, LATERAL (
			SELECT count(*) AS usable, bool_and(tgtype & 1 = 1) AS by_row, string_agg(xmin::text, ' ' ORDER BY oid) AS versions
			FROM pg_trigger WHERE tgrelid = member AND starts_with(tgname, watch) AND tgfoid = to_regproc(quote_ident(tgname)) AND tgenabled = 'A'
			-- A trigger that counts on a column of a simple type has its name as an argument.
			AND (tgnargs = 0 OR rtrim(tgargs, E'\\000') IN (
				SELECT convert_to(attname, getdatabaseencoding()) FROM pg_attribute WHERE attrelid = followed AND pgwatch_is_simple(atttypid)))) t);
END $$;

-- A trigger that is merely enabled, as CREATE TRIGGER and ENABLE TRIGGER leave
-- it, is skipped under session_replication_role = replica.
CREATE OR REPLACE FUNCTION pgwatch_enable_always(followed regclass, watch text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	t record;
BEGIN
	FOR t IN SELECT tgrelid::regclass AS member, tgname FROM pg_trigger
		WHERE tgrelid IN (SELECT pgwatch_family(followed)) AND starts_with(tgname, watch) AND tgenabled = 'O'
	LOOP
		EXECUTE format('LOCK %s IN SHARE ROW EXCLUSIVE MODE NOWAIT', t.member);
		EXECUTE format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER %I', t.member, t.tgname);
	END LOOP;
END $$;
