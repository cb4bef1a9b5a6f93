package cache

import (
	"fmt"
	"reflect"

	"github.com/redis/go-redis/v9"
)

// unwrap returns the Cluster or Ring client that a user's own type embeds, and
// any other client as it is. A wrapper would pass for one server, so the cache
// would take each shard for a failover, and leave values behind on all but one.
func unwrap(client redis.UniversalClient) (redis.UniversalClient, error) {
	if client == nil {
		return nil, nil
	}
	switch inner := embeddedClient(reflect.ValueOf(client)).(type) {
	case *redis.ClusterClient, *redis.Ring:
		return inner, nil
	case *redis.Client:
		return client, nil
	}
	return client, fmt.Errorf("cache: cannot tell which servers a %T leads to: pass a go-redis client, or a type that embeds one", client)
}

// embeddedClient returns the go-redis client that v gets its methods from, or nil.
func embeddedClient(v reflect.Value) redis.UniversalClient {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return nil
	}
	if v.CanAddr() && v.CanInterface() {
		switch client, _ := v.Addr().Interface().(redis.UniversalClient); client.(type) {
		case *redis.Client, *redis.ClusterClient, *redis.Ring:
			return client
		}
	}
	var clients []reflect.Value
	anyClient := reflect.TypeFor[redis.UniversalClient]()
	for field, value := range v.Fields() {
		if field.Anonymous && (field.Type.Implements(anyClient) || reflect.PointerTo(field.Type).Implements(anyClient)) {
			clients = append(clients, value)
		}
	}
	if len(clients) != 1 {
		return nil
	}
	return embeddedClient(clients[0])
}
