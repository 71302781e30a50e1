#ifndef LOOPWRIGHT_RUNTIME_CORES_H
#define LOOPWRIGHT_RUNTIME_CORES_H

#ifdef __cplusplus
extern "C" {
#endif

/* The whole cores, at least 1, that the tightest CPU quota on a process allows; INT_MAX if it has none.
 * `membership` is the process's list of cgroups (version 1 or 2), and `mount` is where they are mounted. */
int lw_quota_cores(const char* membership, const char* mount);

/* Moves the calling thread if it runs on `core` and may use another. It stays free to use all that it could.
 */
void lw_leave_core(int core);

#ifdef __cplusplus
}
#endif

#endif
