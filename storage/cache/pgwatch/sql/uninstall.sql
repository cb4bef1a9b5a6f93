-- A dropped table leaves its functions behind, so those are looked for by name.
PERFORM set_config('search_path', coalesce(w.home::text, (
	SELECT pronamespace::regnamespace::text FROM pg_proc p
	WHERE starts_with(proname, w.id) AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid) AND pg_has_role(proowner, 'USAGE')
	LIMIT 1), 'pg_catalog'), true);
{{template "drop.sql"}}
CONTINUE WHEN NOT FOUND;

IF NOT EXISTS (SELECT FROM pg_proc WHERE proname ~ '^pgwatch_[0-9a-f]{16}' AND pg_function_is_visible(oid)) THEN
	DROP FUNCTION IF EXISTS pgwatch_read_log, pgwatch_snapshot, pgwatch_pulse, pgwatch_sync, pgwatch_answer, pgwatch_call_roll,
		pgwatch_state, pgwatch_family, pgwatch_needs_row_trigger, pgwatch_is_simple, pgwatch_enable_always,
		pgwatch_log, pgwatch_is_routine, pgwatch_too_many_rows,
		pgwatch_sweep_pages, pgwatch_sweep_in_turn, pgwatch_overlaps, pgwatch_random;
	DROP TABLE IF EXISTS pgwatch_changes, pgwatch_fleets;
END IF;
