#pragma once

#include "arguments.h"

namespace lw::cli {

Report tune(const Arguments& arguments);
Report run(const Arguments& arguments);
Report bench(const Arguments& arguments);
Report verify(const Arguments& arguments);
Report show(const Arguments& arguments);
Report compile(const Arguments& arguments);
Report write_report(const Arguments& arguments);

Report rewrite(const Arguments& arguments);
Report autotune(const Arguments& arguments);

Report dataset_add(const Arguments& arguments);
Report dataset_collect(const Arguments& arguments);
Report dataset_train(const Arguments& arguments);
Report dataset_eval(const Arguments& arguments);

Report db_list(const Arguments& arguments);
Report db_export(const Arguments& arguments);
Report db_import(const Arguments& arguments);
Report db_merge(const Arguments& arguments);

}  // namespace lw::cli
