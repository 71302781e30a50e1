#define _GNU_SOURCE
#include "support/runtime/cores.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/runtime/thread_pool.h"

enum { MAX_CPUS = 8192 };

static int least(int a, int b) { return a < b ? a : b; }

/* The number at `position` in a group's file; 0 if the file is missing or has a word there, such as "max". */
static long read_number(const char* folder, const char* group, const char* name, int position) {
  char text[PATH_MAX];
  if (snprintf(text, sizeof text, "%s%s/%s", folder, group, name) >= (int)sizeof text) return 0;
  FILE* file = fopen(text, "re");
  if (file == NULL) return 0;
  char* rest = fgets(text, sizeof text, file);
  (void)fclose(file);
  long number = 0;
  for (int index = 0; rest != NULL && index <= position; ++index) number = strtol(rest, &rest, 10);
  return number;
}

static int group_cores(const char* mount, const char* group, bool unified) {
  const long quota = read_number(mount, group, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  const long period = read_number(mount, group, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);
  if (quota <= 0 || period <= 0 || quota / period > INT_MAX) return INT_MAX;
  /* Rounded down: threads that spin would use up a fraction of a core and be throttled. */
  return quota < period ? 1 : (int)(quota / period);
}

/* A quota on any ancestor binds too. In a container only the top of the path exists. */
static int hierarchy_cores(const char* mount, char* group, bool unified) {
  int cores = group_cores(mount, group, unified);
  for (char* slash = strrchr(group, '/'); slash != NULL; slash = strrchr(group, '/')) {
    *slash = '\0';
    cores = least(cores, group_cores(mount, group, unified));
  }
  return cores;
}

static bool lists_cpu(char* controllers) {
  while (controllers != NULL) {
    if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

int lw_quota_cores(const char* membership, const char* mount) {
  char cpu_mount[PATH_MAX];
  if (snprintf(cpu_mount, sizeof cpu_mount, "%s/cpu", mount) >= (int)sizeof cpu_mount) return INT_MAX;
  FILE* file = fopen(membership, "re");
  if (file == NULL) return INT_MAX;
  int cores = INT_MAX;
  char line[PATH_MAX];
  /* Each line is "id:controllers:group"; version 2 names no controllers. */
  while (fgets(line, sizeof line, file) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    char* group = line;
    strsep(&group, ":");
    char* controllers = strsep(&group, ":");
    if (group == NULL) continue;
    if (*controllers == '\0') {
      cores = least(cores, hierarchy_cores(mount, group, true));
    } else if (lists_cpu(controllers)) {
      cores = least(cores, hierarchy_cores(cpu_mount, group, false));
    }
  }
  (void)fclose(file);
  return cores;
}

int lw_available_cpus(void) {
  cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0) return 1;
  return least(CPU_COUNT_S(sizeof allowed, allowed), lw_quota_cores("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int lw_core_of(const char* folder, int cpu) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/cpu%d/topology/thread_siblings_list", folder, cpu) >= (int)sizeof path)
    return cpu;
  FILE* file = fopen(path, "re");
  if (file == NULL) return cpu;
  char list[32];
  const bool is_listed = fgets(list, sizeof list, file) != NULL && isdigit((unsigned char)list[0]);
  (void)fclose(file);
  return is_listed ? (int)strtol(list, NULL, 10) : cpu;
}

/* The hardware threads of one core share its vector units and caches, which one thread of a kernel fills. */
int lw_available_cores(void) {
  cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0) return 1;
  cpu_set_t cores[MAX_CPUS / CPU_SETSIZE];
  CPU_ZERO_S(sizeof cores, cores);
  for (int cpu = 0; cpu < MAX_CPUS; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
      CPU_SET_S(lw_core_of(LW_CPU_FOLDER, cpu), sizeof cores, cores);
  }
  return least(CPU_COUNT_S(sizeof cores, cores), lw_available_cpus());
}

void lw_leave_core(int core) {
  if (core < 0 || sched_getcpu() != core) return;
  cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0) return;
  CPU_CLR_S(core, sizeof allowed, allowed);
  if (sched_setaffinity(0, sizeof allowed, allowed) != 0) return;
  CPU_SET_S(core, sizeof allowed, allowed);
  sched_setaffinity(0, sizeof allowed, allowed);
}
