find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
llvm_map_components_to_libnames(llvm_libraries orcjit scalaropts passes X86CodeGen AArch64CodeGen)
loopwright_room(codegen USES lower LIBRARIES ${llvm_libraries})
target_include_directories(lw_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
