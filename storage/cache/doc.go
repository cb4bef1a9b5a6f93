// Package cache puts one of thirteen caching strategies in front of a slow
// function. All of them share one API, so they can be compared and swapped.
//
// [Coherent] is the one to choose: hits come from local memory, a fleet loads
// each value once, and no read returns what a write has replaced. The others are
// classic designs, each with the weakness that its comment names.
//
// Give [New] a [Strategy] and a [Config]. Read with [Cache.Get] and
// [Cache.GetMany]. Write with [Cache.Put] and [Cache.Delete], or run a
// transaction of your own inside [Cache.Update].
//
// Values may be shared between callers: treat them as read-only.
package cache
