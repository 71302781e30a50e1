#include <fmt/core.h>

#include "support/driver/cuda_program.h"

namespace lw::driver {
namespace {

/// A graph in which each node waits for the one before.
class Chain {
 public:
  Chain() {
    CudaGraph graph = nullptr;
    check_cuda(cuda().cuGraphCreate(&graph, 0), "make a graph");
    graph_.reset(graph);
  }

  void add(CudaLaunch launch) {
    launch.node.parameters = launch.parameters.data();
    append(cuda().cuGraphAddKernelNode, &launch.node);
  }
  void add(CudaEvent event) { append(cuda().cuGraphAddEventRecordNode, event); }

  /// Made on first use, since most sequences are never timed launch by launch.
  CudaGraphExec executable() {
    if (!executable_) {
      CudaGraphExec executable = nullptr;
      check_cuda(cuda().cuGraphInstantiate_v2(&executable, graph_.get(), nullptr, nullptr, 0),
                 "prepare a graph");
      executable_.reset(executable);
    }
    return executable_.get();
  }

 private:
  void append(auto add_node, auto content) {
    CudaGraphNode node = nullptr;
    const bool is_first = last_ == nullptr;
    check_cuda(add_node(&node, graph_.get(), is_first ? nullptr : &last_, is_first ? 0 : 1, content),
               "add to a graph");
    last_ = node;
  }

  Owned<CudaGraph> graph_{nullptr, cuda().cuGraphDestroy};
  Owned<CudaGraphExec> executable_{nullptr, cuda().cuGraphExecDestroy};
  CudaGraphNode last_ = nullptr;
};

class CudaSequence final : public Sequence {
 public:
  CudaSequence(CudaContext context, std::span<const Launch> launches) : context_(context) {
    with_marks_->add(marks_.emplace_back(create_cuda_event()).get());
    for (const Launch& launch : launches) {
      const CudaLaunch resolved = resolve(launch);
      plain_->add(resolved);
      with_marks_->add(resolved);
      with_marks_->add(marks_.emplace_back(create_cuda_event()).get());
    }
  }
  CudaSequence(const CudaSequence&) = delete;
  CudaSequence& operator=(const CudaSequence&) = delete;
  ~CudaSequence() override {
    const Entered entered(context_);
    plain_.reset();
    with_marks_.reset();
    marks_.clear();
  }

  std::chrono::nanoseconds run(int times) override {
    if (marks_.size() == 1) return {};
    const Entered entered(context_);
    replay(*plain_, times);
    return time_between(marks_.front().get(), marks_.back().get());
  }

  std::vector<std::chrono::nanoseconds> time_each() override {
    const Entered entered(context_);
    replay(*with_marks_, 1);
    std::vector<std::chrono::nanoseconds> times;
    for (std::size_t i = 1; i < marks_.size(); ++i)
      times.push_back(time_between(marks_[i - 1].get(), marks_[i].get()));
    return times;
  }

 private:
  void replay(Chain& chain, int times) {
    CudaGraphExec executable = chain.executable();
    const bool needs_marks = &chain == plain_.get();
    int status = needs_marks ? cuda().cuEventRecord(marks_.front().get(), nullptr) : 0;
    for (int i = 0; i < times && status == 0; ++i) status = cuda().cuGraphLaunch(executable, nullptr);
    if (status == 0 && needs_marks) status = cuda().cuEventRecord(marks_.back().get(), nullptr);
    if (status == 0) status = cuda().cuCtxSynchronize();
    if (status != 0) throw Fault(fmt::format("a kernel failed: {}", cuda_error_name(status)));
  }

  CudaContext context_;
  /// Before the first launch, and after each.
  std::vector<Owned<CudaEvent>> marks_;
  std::unique_ptr<Chain> plain_ = std::make_unique<Chain>();
  std::unique_ptr<Chain> with_marks_ = std::make_unique<Chain>();
};

}  // namespace

std::unique_ptr<Sequence> record_cuda(CudaContext context, std::span<const Launch> launches) {
  const Entered entered(context);
  return std::make_unique<CudaSequence>(context, launches);
}

}  // namespace lw::driver
