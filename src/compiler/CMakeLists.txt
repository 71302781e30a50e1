# A computation in, good code out, with no measuring.

find_library(ISL isl REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
llvm_map_components_to_libnames(llvm_libraries orcjit scalaropts passes X86CodeGen AArch64CodeGen)

loopwright_room(target USES driver)
loopwright_room(ir USES base)
loopwright_room(schedule USES ir space target LIBRARIES ${ISL})
loopwright_room(cycles USES target)
loopwright_room(rules USES schedule cycles)
loopwright_room(lower USES schedule target)
loopwright_room(codegen USES lower LIBRARIES ${llvm_libraries})
target_include_directories(lw_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
