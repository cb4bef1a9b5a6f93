DO $pgwatch$
DECLARE
	own_path    text := current_setting('search_path');
	own_timeout text := current_setting('lock_timeout');
	w           record;
	op          record;
{{- if .Install}}

	member        regclass;
	by_row        boolean;
	source        text;
	simple_column text;
	settings      text;
	decoys        text;
{{- end}}
BEGIN
	PERFORM pg_advisory_xact_lock(hashtext('pgwatch'));
	-- Writers queue behind whoever waits for a table's lock, so never wait long.
	PERFORM set_config('lock_timeout', '20ms', true);
	FOR attempt IN 1..250 LOOP
	BEGIN
		FOR w IN
			SELECT given.*, c.relname, c.relkind, c.relowner, c.relnamespace::regnamespace AS home
			FROM (VALUES
				{{.Watches}}
			) given(name, followed, id, expression) LEFT JOIN pg_class c ON c.oid = given.followed
			ORDER BY given.followed
		LOOP
{{if .Install}}{{template "install.sql"}}{{else}}{{template "uninstall.sql"}}{{end -}}
		END LOOP;
		PERFORM set_config('search_path', own_path, true), set_config('lock_timeout', own_timeout, true);
		RETURN;
	EXCEPTION WHEN lock_not_available THEN
		PERFORM pg_sleep(0.2);
	END;
	END LOOP;
	RAISE 'table % stayed locked by another transaction: try again when that has ended', w.name;
END
$pgwatch$;
