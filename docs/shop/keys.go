package main

import (
	"net/url"
	"strings"
)

// keyOf names a tenant's product or category. The tenant is escaped, so that no
// tenant's name can reach into another's keys.
func keyOf(tenant, name string) string { return url.PathEscape(tenant) + "/" + name }

func splitKey(key string) (tenant, name string) {
	escaped, name, _ := strings.Cut(key, "/")
	tenant, _ = url.PathUnescape(escaped) // keyOf made it.
	return tenant, name
}

func tenantOf(key string) string {
	tenant, _ := splitKey(key)
	return tenant
}
