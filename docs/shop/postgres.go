package main

import (
	"context"
	"database/sql"

	"github.com/lib/pq"
)

const pageSize = 50

// Postgres is the shop's Database. Each write is one statement, and so one transaction.
type Postgres struct{ db *sql.DB }

func (p Postgres) Migrate(ctx context.Context) error {
	_, err := p.db.ExecContext(ctx, `
		SELECT pg_advisory_xact_lock(hashtext('shop')); -- Replicas may start at the same time.
		CREATE TABLE IF NOT EXISTS products (
			tenant text, sku text, category text NOT NULL, price_cents bigint NOT NULL CHECK (price_cents >= 0),
			PRIMARY KEY (tenant, sku));
		CREATE INDEX IF NOT EXISTS products_by_price ON products (tenant, category, price_cents, sku)`)
	return err
}

func (p Postgres) Products(ctx context.Context, keys []string) (map[string]Product, error) {
	tenants, skus := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		tenants[i], skus[i] = splitKey(key)
	}
	rows, err := p.db.QueryContext(ctx, `
		SELECT tenant, sku, category, price_cents
		FROM products JOIN unnest($1::text[], $2::text[]) AS wanted (tenant, sku) USING (tenant, sku)`,
		pq.Array(tenants), pq.Array(skus))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	products := map[string]Product{}
	for rows.Next() {
		var product Product
		if err := rows.Scan(&product.Tenant, &product.SKU, &product.Category, &product.PriceCents); err != nil {
			return nil, err
		}
		products[keyOf(product.Tenant, product.SKU)] = product
	}
	return products, rows.Err()
}

func (p Postgres) Cheapest(ctx context.Context, categoryKey string) ([]string, error) {
	tenant, category := splitKey(categoryKey)
	var keys []string
	err := p.db.QueryRowContext(ctx, `
		SELECT array(SELECT sku FROM products WHERE tenant = $1 AND category = $2 ORDER BY price_cents, sku LIMIT $3)`,
		tenant, category, pageSize).Scan(pq.Array(&keys))
	for i, sku := range keys {
		keys[i] = keyOf(tenant, sku)
	}
	return keys, err
}

func (p Postgres) SetPrices(ctx context.Context, centsByKey map[string]int64) error {
	var tenants, skus []string
	var prices []int64
	for key, cents := range centsByKey {
		tenant, sku := splitKey(key)
		tenants, skus, prices = append(tenants, tenant), append(skus, sku), append(prices, cents)
	}
	_, err := p.db.ExecContext(ctx, `
		UPDATE products p SET price_cents = new.cents
		FROM unnest($1::text[], $2::text[], $3::bigint[]) AS new (tenant, sku, cents)
		WHERE p.tenant = new.tenant AND p.sku = new.sku`,
		pq.Array(tenants), pq.Array(skus), pq.Array(prices))
	return err
}

func (p Postgres) Import(ctx context.Context, products []Product) error {
	var tenants, skus, categories []string
	var prices []int64
	for _, product := range products {
		tenants, skus = append(tenants, product.Tenant), append(skus, product.SKU)
		categories, prices = append(categories, product.Category), append(prices, product.PriceCents)
	}
	_, err := p.db.ExecContext(ctx, `
		INSERT INTO products SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[])
		ON CONFLICT (tenant, sku) DO UPDATE SET category = excluded.category, price_cents = excluded.price_cents`,
		pq.Array(tenants), pq.Array(skus), pq.Array(categories), pq.Array(prices))
	return err
}

func (p Postgres) DropTenant(ctx context.Context, tenant string) error {
	_, err := p.db.ExecContext(ctx, `DELETE FROM products WHERE tenant = $1`, tenant)
	return err
}
