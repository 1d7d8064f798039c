#pragma once

// This process's memory as the kernel and the allocator see it. Any thread may call these.

#include <cstdint>

namespace podium {

/// What counts against a container's limit. It allocates nothing.
int64_t ResidentBytes();

/// Likewise, less what the allocator keeps of freed memory. It may take milliseconds.
int64_t BytesInUse();

/// Gives the kernel what the allocator keeps.
void ReleaseFreedMemory();

/// Lets the allocator keep about this much at the end of each thread's heap, where
/// `ReleaseFreedMemory` does not reach.
void KeepFreedMemory(int64_t bytes);

}  // namespace podium
