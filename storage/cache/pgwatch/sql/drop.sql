FOR op IN SELECT proname FROM pg_proc WHERE starts_with(proname, w.id) AND pg_function_is_visible(oid) LOOP
	EXECUTE format('DROP FUNCTION %I() CASCADE', op.proname);
END LOOP;
