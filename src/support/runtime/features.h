#ifndef LOOPWRIGHT_RUNTIME_FEATURES_H
#define LOOPWRIGHT_RUNTIME_FEATURES_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether this process may use an extension of the instruction set, which goes by LLVM's name. The caller
 * knows that it may use the vectors which the extension works on. For AMX, this asks the kernel's permission.
 */
bool lw_has_feature(const char* name);

#ifdef __cplusplus
}
#endif

#endif
