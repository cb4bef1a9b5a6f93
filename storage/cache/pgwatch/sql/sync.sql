-- Fleets write here only when the roll is called, which is when the number in
-- pgwatch_roll goes up. So following costs no writes while nobody waits.
IF to_regclass('pgwatch_fleets') IS NULL THEN
	CREATE TABLE pgwatch_fleets (
		name         text     PRIMARY KEY,
		max_lag      interval NOT NULL,
		answered     bigint   NOT NULL, -- the last roll call that it answered
		heard        pg_snapshot,       -- what all its instances had heard of then
		silent_since timestamptz
	);
	CREATE SEQUENCE pgwatch_roll OWNED BY pgwatch_fleets.answered;
END IF;

-- nextval would change what the caller's lastval() returns. Calls that overlap
-- may repeat a number here. That is harmless, since a caller that waits keeps calling.
CREATE OR REPLACE FUNCTION pgwatch_call_roll() RETURNS bigint
LANGUAGE sql SET search_path FROM CURRENT AS $$
	SELECT setval('pgwatch_roll', last_value + 1) FROM pgwatch_roll
$$;

CREATE OR REPLACE FUNCTION pgwatch_answer(fleet text, lag interval, snapshot pg_snapshot) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	roll bigint := (SELECT last_value FROM pgwatch_roll);
BEGIN
	IF NOT EXISTS (SELECT FROM pgwatch_fleets WHERE name = fleet) THEN
		roll := pgwatch_call_roll();
	END IF;
	-- The relay waits for no disk, and if it freezes it does not keep these locks.
	PERFORM set_config('synchronous_commit', 'off', true), set_config('idle_in_transaction_session_timeout', '1s', true);
	INSERT INTO pgwatch_fleets AS f VALUES (fleet, lag, roll, snapshot) ON CONFLICT (name) DO UPDATE
		SET max_lag = greatest(f.max_lag, lag), answered = roll, heard = snapshot, silent_since = NULL;

	-- A fleet that ignores a roll call for its max_lag has not read for that long.
	-- It serves nothing as fresh until it reads again, and that signs it up anew.
	DELETE FROM pgwatch_fleets WHERE name IN (
		SELECT name FROM pgwatch_fleets WHERE silent_since + max_lag < clock_timestamp() FOR UPDATE SKIP LOCKED);
	UPDATE pgwatch_fleets SET silent_since = clock_timestamp() WHERE name IN (
		SELECT name FROM pgwatch_fleets WHERE answered < roll AND silent_since IS NULL FOR UPDATE SKIP LOCKED);
END $$;

-- pgwatch_sync returns once no fleet serves, as fresh, a value that is older
-- than a commit made before the call.
CREATE OR REPLACE FUNCTION pgwatch_sync() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
	began  timestamptz := clock_timestamp();
	wanted pg_snapshot := pg_current_snapshot();
	roll   bigint;
BEGIN
	IF EXISTS (SELECT FROM pgwatch_changes WHERE xid = pg_current_xact_id_if_assigned()) THEN
		RAISE 'commit before you call pgwatch_sync: no cache can hear of changes that are not committed';
	END IF;
	roll := pgwatch_call_roll();
	WHILE EXISTS (
		SELECT FROM pgwatch_fleets WHERE clock_timestamp() < began + max_lag AND (
			answered >= roll AND pg_snapshot_xmax(heard) >= pg_snapshot_xmax(wanted)
			AND NOT EXISTS (SELECT FROM pg_snapshot_xip(heard) running WHERE pg_visible_in_snapshot(running, wanted))
		) IS NOT TRUE)
	LOOP
		PERFORM pg_sleep(0.005), pgwatch_call_roll();
	END LOOP;
END $$;
