-- clock.go provides now_us.

CREATE TRIGGER edits_insert AFTER INSERT ON items WHEN NEW.accepted_us = 0 BEGIN
    -- A new row that only takes over the name that it had anyway does not set it.
    INSERT INTO edits SELECT NEW.id, NEW.scope, column1, now_us() FROM (VALUES ('price_cents'), ('name'), ('deleted'))
    WHERE column1 <> 'name' OR NEW.deleted
        OR NEW.name <> coalesce((SELECT name FROM items WHERE id = NEW.id AND scope = '' AND NEW.scope <> ''), 'Item ' || NEW.id)
    ON CONFLICT DO UPDATE SET at_us = excluded.at_us;
END;
CREATE TRIGGER edits_delete AFTER DELETE ON items WHEN OLD.scope = '' BEGIN
    INSERT INTO edits SELECT OLD.id, OLD.scope, column1, now_us() FROM (VALUES ('price_cents'), ('name'), ('deleted')) WHERE TRUE
    ON CONFLICT DO UPDATE SET at_us = excluded.at_us;
END;
CREATE TRIGGER edits_price AFTER UPDATE OF price_cents ON items WHEN NEW.accepted_us = OLD.accepted_us BEGIN
    INSERT INTO edits VALUES (NEW.id, NEW.scope, 'price_cents', now_us()) ON CONFLICT DO UPDATE SET at_us = excluded.at_us;
END;
CREATE TRIGGER edits_name AFTER UPDATE OF name ON items WHEN NEW.accepted_us = OLD.accepted_us BEGIN
    INSERT INTO edits VALUES (NEW.id, NEW.scope, 'name', now_us()) ON CONFLICT DO UPDATE SET at_us = excluded.at_us;
END;
CREATE TRIGGER edits_deleted AFTER UPDATE OF deleted ON items WHEN NEW.accepted_us = OLD.accepted_us BEGIN
    INSERT INTO edits VALUES (NEW.id, NEW.scope, 'deleted', now_us()) ON CONFLICT DO UPDATE SET at_us = excluded.at_us;
END;
