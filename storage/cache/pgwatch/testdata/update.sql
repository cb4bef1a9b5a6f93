\set id random(1, 100000)
UPDATE products SET price = price + 1 WHERE id = :id;
