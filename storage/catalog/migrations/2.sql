-- Version 2, for SQLite: a log of changed rows, each as scope:id, so that a
-- cache can follow the catalogue. It keeps the last 20,000.

CREATE TABLE changes (n INTEGER PRIMARY KEY, changed TEXT NOT NULL);
CREATE TRIGGER changes_bounded AFTER INSERT ON changes BEGIN DELETE FROM changes WHERE n <= NEW.n - 20000; END;

CREATE TRIGGER items_insert AFTER INSERT ON items BEGIN INSERT INTO changes (changed) SELECT NEW.scope || ':' || NEW.id; END;
CREATE TRIGGER items_delete AFTER DELETE ON items BEGIN INSERT INTO changes (changed) SELECT OLD.scope || ':' || OLD.id; END;
CREATE TRIGGER items_update AFTER UPDATE ON items BEGIN INSERT INTO changes (changed) SELECT OLD.scope || ':' || OLD.id UNION SELECT NEW.scope || ':' || NEW.id; END;

CREATE TRIGGER variants_insert AFTER INSERT ON variants BEGIN INSERT INTO changes (changed) SELECT ':' || NEW.item_id; END;
CREATE TRIGGER variants_delete AFTER DELETE ON variants BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id; END;
CREATE TRIGGER variants_update AFTER UPDATE ON variants BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id UNION SELECT ':' || NEW.item_id; END;

CREATE TRIGGER reviews_insert AFTER INSERT ON reviews BEGIN INSERT INTO changes (changed) SELECT ':' || NEW.item_id; END;
CREATE TRIGGER reviews_delete AFTER DELETE ON reviews BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id; END;
CREATE TRIGGER reviews_update AFTER UPDATE ON reviews BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id UNION SELECT ':' || NEW.item_id; END;

CREATE TRIGGER attributes_insert AFTER INSERT ON attributes BEGIN INSERT INTO changes (changed) SELECT ':' || NEW.item_id; END;
CREATE TRIGGER attributes_delete AFTER DELETE ON attributes BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id; END;
CREATE TRIGGER attributes_update AFTER UPDATE ON attributes BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id UNION SELECT ':' || NEW.item_id; END;

CREATE TRIGGER discounts_insert AFTER INSERT ON discounts BEGIN INSERT INTO changes (changed) SELECT ':' || NEW.item_id; END;
CREATE TRIGGER discounts_delete AFTER DELETE ON discounts BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id; END;
CREATE TRIGGER discounts_update AFTER UPDATE ON discounts BEGIN INSERT INTO changes (changed) SELECT ':' || OLD.item_id UNION SELECT ':' || NEW.item_id; END;
