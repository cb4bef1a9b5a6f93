-- A dropped table leaves its function behind, so that is looked for by name.
PERFORM set_config('search_path', coalesce(w.home::text, (
	SELECT pronamespace::regnamespace::text FROM pg_proc p
	WHERE proname = w.id AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid) AND pg_has_role(proowner, 'USAGE')
	LIMIT 1), 'pg_catalog'), true);
CONTINUE WHEN to_regproc(w.id) IS NULL;
EXECUTE format('DROP FUNCTION %I() CASCADE', w.id);

IF NOT EXISTS (SELECT FROM pg_proc WHERE proname ~ '^pgwatch_[0-9a-f]{16}$' AND pg_function_is_visible(oid)) THEN
	DROP FUNCTION IF EXISTS pgwatch_read, pgwatch_sync, pgwatch_answer, pgwatch_state, pgwatch_family,
		pgwatch_needs_row_trigger, pgwatch_enable_always, pgwatch_sweep, pgwatch_log_many, pgwatch_too_many_rows,
		pgwatch_snapshot, pgwatch_pulse;
	DROP TABLE IF EXISTS pgwatch_changes, pgwatch_fleets;
END IF;
