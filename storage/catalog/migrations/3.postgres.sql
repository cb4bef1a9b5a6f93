CREATE FUNCTION stampede.now_us() RETURNS BIGINT LANGUAGE sql
AS $$ SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT) $$;

-- It runs as its owner, so that a writer needs no rights but on the items.
CREATE FUNCTION stampede.note_edit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    item stampede.items := CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    fields TEXT[] := TG_ARGV;
BEGIN
    -- A new row that only takes over the name that it had anyway does not set it.
    IF TG_OP = 'INSERT' AND item.name = coalesce(
        (SELECT name FROM stampede.items WHERE id = item.id AND scope = '' AND item.scope <> '' AND NOT item.deleted),
        CASE WHEN NOT item.deleted THEN 'Item ' || item.id END)
    THEN
        fields := array_remove(fields, 'name');
    END IF;
    INSERT INTO stampede.edits SELECT item.id, item.scope, unnest(fields), stampede.now_us()
    ON CONFLICT (id, scope, field) DO UPDATE SET at_us = excluded.at_us;
    RETURN NULL;
END $$;

CREATE TRIGGER edits_insert AFTER INSERT ON stampede.items FOR EACH ROW
WHEN (NEW.accepted_us = 0) EXECUTE FUNCTION stampede.note_edit('price_cents', 'name', 'deleted');
CREATE TRIGGER edits_delete AFTER DELETE ON stampede.items FOR EACH ROW
WHEN (OLD.scope = '') EXECUTE FUNCTION stampede.note_edit('price_cents', 'name', 'deleted');
CREATE TRIGGER edits_price AFTER UPDATE OF price_cents ON stampede.items FOR EACH ROW
WHEN (NEW.accepted_us = OLD.accepted_us) EXECUTE FUNCTION stampede.note_edit('price_cents');
CREATE TRIGGER edits_name AFTER UPDATE OF name ON stampede.items FOR EACH ROW
WHEN (NEW.accepted_us = OLD.accepted_us) EXECUTE FUNCTION stampede.note_edit('name');
CREATE TRIGGER edits_deleted AFTER UPDATE OF deleted ON stampede.items FOR EACH ROW
WHEN (NEW.accepted_us = OLD.accepted_us) EXECUTE FUNCTION stampede.note_edit('deleted');
