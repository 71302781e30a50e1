#include "session/worker.h"

int main() { return loopwright_worker_main(); }
