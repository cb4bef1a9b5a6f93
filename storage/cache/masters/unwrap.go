package masters

import (
	"context"
	"fmt"
	"reflect"

	"github.com/redis/go-redis/v9"
)

// Unwrap returns the Cluster or Ring client that a user's own type embeds, and
// a client of one server as it is. A wrapper would pass for one server, so a cache
// would take each shard for a failover, and leave values behind on all but one.
// With an error, it returns the client that it was given.
func Unwrap(client redis.UniversalClient) (redis.UniversalClient, error) {
	if client == nil {
		return nil, nil
	}
	inner := innermost(reflect.ValueOf(client))
	if !inner.IsValid() {
		return client, fmt.Errorf("cache: the client in a %T is nil", client)
	}
	if inner.CanAddr() && inner.CanInterface() {
		switch known, _ := inner.Addr().Interface().(redis.UniversalClient); known.(type) {
		case *redis.ClusterClient, *redis.Ring:
			return known, nil
		case *redis.Client:
			return client, nil
		}
	}
	// Only a client of one server can begin a transaction without a key. This one sends nothing.
	if err := client.Watch(context.Background(), func(*redis.Tx) error { return nil }); err != nil {
		return client, fmt.Errorf("cache: cannot reach each server behind a %T: pass the *redis.ClusterClient or *redis.Ring itself (%w)", client, err)
	}
	return client, nil
}

// innermost follows the embedded clients that v gets its methods from. The result is invalid if one is nil.
func innermost(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return v
	}
	var clients []reflect.Value
	anyClient := reflect.TypeFor[redis.UniversalClient]()
	for field, value := range v.Fields() {
		if field.Anonymous && (field.Type.Implements(anyClient) || reflect.PointerTo(field.Type).Implements(anyClient)) {
			clients = append(clients, value)
		}
	}
	if len(clients) != 1 {
		return v
	}
	return innermost(clients[0])
}
