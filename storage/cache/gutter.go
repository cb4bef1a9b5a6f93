package cache

import "context"

// withoutRedis answers a read after the main Redis failed: from the gutter if
// there is one, or else from the origin.
func (s *store[V]) withoutRedis(ctx context.Context, key string, cause error) answer[V] {
	if s.gutter == nil {
		return s.bypass(ctx, key, cause)
	}
	s.warn("using the gutter because Redis failed", cause)
	return (&simple[V]{s.gutter}).get(ctx, key)
}

// clearGutter is best effort: a broken spare must not fail writes, and its
// short TTL bounds the harm.
func (s *store[V]) clearGutter(ctx context.Context, keys []string) {
	if s.gutter != nil {
		s.warn("the gutter kept an old value", s.gutter.invalidate(ctx, keys))
	}
}
