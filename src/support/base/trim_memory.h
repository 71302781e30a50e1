#pragma once

namespace lw::inline base {

/// Lets go of what compiling has left resident: the free parts of the heap, and the pages of this library's
/// code, most of which is LLVM. Those pages come back from the system's file cache when they are next needed.
void trim_memory();

}  // namespace lw::inline base
