#include "tools/worker/worker.h"

int main(int argc, char** argv) { return loopwright_worker_main(argc, argv); }
