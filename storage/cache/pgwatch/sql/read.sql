-- A position is epoch/state/snapshot. Its snapshot counts only while the first
-- two stay the same.
CREATE OR REPLACE FUNCTION pgwatch_snapshot(place text, prefix text) RETURNS pg_snapshot
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
	RETURN CASE WHEN starts_with(place, prefix) THEN split_part(place, '/', 3)::pg_snapshot END;
EXCEPTION WHEN invalid_text_representation THEN
	RETURN NULL;
END $$;

-- The pulse stays the same while no transaction ends and nobody calls the roll.
-- It costs a fraction of pgwatch_read_log, which would have nothing new to say.
CREATE OR REPLACE FUNCTION pgwatch_pulse() RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
	RETURN concat_ws(' ', pg_current_snapshot(), extract(epoch FROM pg_postmaster_start_time()),
		pg_sequence_last_value('pgwatch_roll'));
END $$;

-- pgwatch_read_log returns where the next call goes on, the pulse from before
-- anything was read, and the changes. Those are an array with an element for each
-- watch, which holds its lists from the log, or NULL if everything has changed.
CREATE OR REPLACE FUNCTION pgwatch_read_log(fleet text, lag interval, since text, heard_up_to text, tables regclass[], watches text[],
	OUT place text, OUT pulse text, OUT changes json)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
	caller  name := coalesce(nullif(current_setting('role'), 'none'), session_user);
	epoch   text;
	state   text := '';
	part    text;
	earlier pg_snapshot;
	latest  pg_snapshot;
BEGIN
	pulse := pgwatch_pulse();

	-- 1. The epoch names this server's run and this log's contents. After a
	-- restart, a failover or a restore, transaction ids may mean something else.
	LOOP
		SELECT string_agg(concat(tableoid, changed), '' ORDER BY changed) INTO epoch FROM pgwatch_changes WHERE xid = '0';
		EXIT WHEN epoch IS NOT NULL;
		-- Prepared transactions outlive a crash, but their rows in the log do not.
		INSERT INTO pgwatch_changes (xid, watch, changed, lost) VALUES ('0', 'epoch', ARRAY[gen_random_uuid()::text], ARRAY(
			SELECT running FROM pg_snapshot_xip(pg_current_snapshot()) running
			WHERE running::xid IN (SELECT transaction FROM pg_prepared_xacts)));
	END LOOP;
	epoch := to_hex(hashtextextended(concat(epoch, extract(epoch FROM pg_postmaster_start_time()), tables::oid[], watches), 0));
	earlier := pgwatch_snapshot(since, epoch || '/');

	-- 2. One statement takes the snapshot and reads the rows, or a sweep could
	-- come in between. A row with no list, or too many values, means everything.
	WITH ended AS (
		SELECT * FROM (
			SELECT watch, changed, lost FROM pgwatch_changes
			WHERE xid >= pg_snapshot_xmax(earlier) AND xid < pg_snapshot_xmax(pg_current_snapshot())
			UNION ALL
			SELECT watch, changed, lost FROM pgwatch_changes WHERE xid = ANY (ARRAY(
				SELECT running FROM pg_snapshot_xip(earlier) running WHERE pg_visible_in_snapshot(running, pg_current_snapshot())))
		) logged
		-- A sweep matters only if it took rows that had not been read.
		WHERE watch = ANY (watches) OR pg_snapshot_xmax(earlier) <= ANY (lost) OR lost && ARRAY(SELECT pg_snapshot_xip(earlier))
		LIMIT 50001)
	SELECT pg_current_snapshot(), CASE
		WHEN pg_snapshot_xmax(earlier) <= pg_snapshot_xmax(pg_current_snapshot()) AND count(changed) = count(*) AND coalesce(sum(cardinality(changed)), 0) <= 50000
		THEN to_json(ARRAY(SELECT (SELECT json_agg(changed) FROM ended WHERE watch = wanted) FROM unnest(watches) wanted)) END
	INTO latest, changes FROM ended;

	-- 3. Those rows are the whole truth only if the state has not changed.
	FOR i IN 1..cardinality(tables) LOOP
		IF tables[i] IS NULL THEN
			RAISE 'a followed table no longer exists';
		ELSIF NOT has_table_privilege(caller, 'pgwatch_changes', 'SELECT') AND NOT EXISTS (
			SELECT FROM pg_class WHERE oid = tables[i] AND has_table_privilege(caller, oid, 'SELECT') AND NOT relrowsecurity)
		THEN
			RAISE 'role % may not read all of %, so it needs SELECT on pgwatch_changes to follow it', caller, tables[i];
		END IF;
		part := pgwatch_state(tables[i], watches[i]);
		IF part IS NULL THEN
			BEGIN
				PERFORM pgwatch_enable_always(tables[i], watches[i]);
			EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN
				-- The next call tries again.
			END;
			part := pgwatch_state(tables[i], watches[i]);
		END IF;
		IF part IS NULL THEN
			RAISE 'a trigger on % is missing or disabled, or its column has changed, so writes may go unseen: run Install', tables[i];
		END IF;
		state := state || part || ';';
	END LOOP;
	state := to_hex(hashtextextended(state || (
		SELECT count(*) FROM pgwatch_changes, unnest(lost) prepared WHERE xid = '0' AND pg_visible_in_snapshot(prepared, latest)), 0));
	IF split_part(since, '/', 2) <> state THEN
		changes := NULL;
	END IF;

	-- 4. A caller that does not know what was heard leaves a roll call to one that does.
	IF NOT EXISTS (SELECT FROM pgwatch_fleets WHERE name = fleet AND max_lag >= lag AND silent_since IS NULL
		AND (heard_up_to = '' OR answered >= (SELECT last_value FROM pgwatch_roll)))
	THEN
		PERFORM pgwatch_answer(fleet, lag, pgwatch_snapshot(heard_up_to, epoch || '/' || state || '/'));
	END IF;
	place := concat_ws('/', epoch, state, latest);
END $$;

GRANT EXECUTE ON FUNCTION pgwatch_read_log, pgwatch_pulse, pgwatch_sync, pgwatch_state, pgwatch_family, pgwatch_needs_row_trigger, pgwatch_is_simple TO PUBLIC;
