#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "support/runtime/features.h"

#include <string.h>

#if defined(__x86_64__)

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EAX, EBX, ECX, EDX };

static bool has_cpuid_bit(unsigned subleaf, int word, unsigned bit) {
  unsigned words[4] = {0};
  /* A processor that lacks a subleaf of leaf 7 answers with zeros. */
  __get_cpuid_count(7, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
  return ((words[word] >> bit) & 1U) != 0;
}

/* The kernel refuses if it is too old, or if a thread's signal stack is too small for the tiles. */
static bool may_use_tiles(void) {
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

bool lw_has_feature(const char* name) {
  if (strcmp(name, "avxvnni") == 0) return has_cpuid_bit(1, EAX, 4);
  if (strcmp(name, "avx512vnni") == 0) return has_cpuid_bit(0, ECX, 11);
  if (strcmp(name, "avx512bf16") == 0) return has_cpuid_bit(1, EAX, 5);
  if (strcmp(name, "amx-bf16") == 0) return has_cpuid_bit(0, EDX, 22) && may_use_tiles();
  if (strcmp(name, "amx-int8") == 0) return has_cpuid_bit(0, EDX, 25) && may_use_tiles();
  return false;
}

#else

#include <sys/auxv.h>

static bool has_capability(unsigned long word, unsigned bit) { return ((getauxval(word) >> bit) & 1U) != 0; }

bool lw_has_feature(const char* name) {
  if (strcmp(name, "dotprod") == 0) return has_capability(AT_HWCAP, 20);
  if (strcmp(name, "i8mm") == 0) return has_capability(AT_HWCAP2, 13);
  if (strcmp(name, "bf16") == 0) return has_capability(AT_HWCAP2, 14);
  return false;
}

#endif
