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

-- pgwatch_state is NULL if a write to the table could go unlogged. Otherwise it
-- is a text that changes with whatever can alter rows past the triggers.
-- TRUNCATE and a rewrite give a table a new file, partitions come and go in its
-- family, and a trigger that was off for a moment has a new xmin.
CREATE OR REPLACE FUNCTION pgwatch_state(followed regclass, watch text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
	RETURN (
		SELECT CASE WHEN bool_and(t.enabled = 3 AND (t.by_row OR NOT pgwatch_needs_row_trigger(member)))
			THEN string_agg(concat_ws(' ', member, (SELECT relfilenode FROM pg_class WHERE oid = member), t.versions), ' ' ORDER BY member) END
		FROM pgwatch_family(followed) member, LATERAL (
			SELECT count(*) AS enabled, bool_and(tgtype & 1 = 1) AS by_row, string_agg(xmin::text, ' ' ORDER BY oid) AS versions
			FROM pg_trigger WHERE tgrelid = member AND starts_with(tgname, watch) AND tgfoid = to_regproc(quote_ident(tgname)) AND tgenabled = 'A') t);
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
