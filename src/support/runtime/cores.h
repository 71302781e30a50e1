#ifndef LOOPWRIGHT_RUNTIME_CORES_H
#define LOOPWRIGHT_RUNTIME_CORES_H

#define LW_CPU_FOLDER "/sys/devices/system/cpu"

#ifdef __cplusplus
extern "C" {
#endif

/* The whole cores, at least 1, that the tightest CPU quota on a process allows; INT_MAX if it has none.
 * `membership` is the process's list of cgroups (version 1 or 2), and `mount` is where they are mounted. */
int lw_quota_cores(const char* membership, const char* mount);

/* The CPUs that this process may use, by its CPU set and its quota, counting each hardware thread. */
int lw_available_cpus(void);

/* Names the physical core of a CPU, by the lowest number among its hardware threads. `folder` is where the
 * kernel describes the CPUs. One that it does not describe is a core of its own. */
int lw_core_of(const char* folder, int cpu);

/* Moves the calling thread if it runs on `core` and may use another. It stays free to use all that it could.
 */
void lw_leave_core(int core);

#ifdef __cplusplus
}
#endif

#endif
