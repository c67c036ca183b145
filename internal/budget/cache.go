package budget

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache keeps the most recently used values within a number of bytes. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	total int64

	mu      sync.Mutex
	used    int64
	entries *simplelru.LRU[K, cacheEntry[V]]
}

type cacheEntry[V any] struct {
	value V
	size  int64
}

// NewCache returns a cache of that many bytes.
func NewCache[K comparable, V any](total int64) *Cache[K, V] {
	c := &Cache[K, V]{total: total}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone cacheEntry[V]) { c.used -= gone.size }) // Fails only for a size below 1.
	return c
}

// Get returns the value, and marks it as used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// Fits reports whether a value of that size would displace no other.
func (c *Cache[K, V]) Fits(size int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used+size <= c.total
}

// Add replaces the key's value. One that would take over a quarter of the cache is not kept.
func (c *Cache[K, V]) Add(key K, value V, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if size > c.total/4 {
		return
	}
	c.entries.Add(key, cacheEntry[V]{value, size})
	for c.used += size; c.used > c.total; {
		c.entries.RemoveOldest()
	}
}
