-- Version 3: when each field of an item was last set, by anything but a
-- write-behind flush. A flush leaves alone what was set after its own write.
-- Triggers fill the table, and know a flush by its new accepted_us.

CREATE TABLE stampede.edits (
    id    BIGINT NOT NULL,
    scope TEXT   NOT NULL,
    field TEXT   NOT NULL, -- price_cents, name or deleted
    at_us BIGINT NOT NULL,
    PRIMARY KEY (id, scope, field)
);

-- A deleted item now has the name with which it would come back.
UPDATE stampede.items SET name = 'Item ' || id WHERE deleted AND name = '';
