#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

// Two reasons to move work to a helper thread while its caller waits. Where the reason does not apply, the
// work is simply called. Either way its result, or its exception, goes to the caller.

namespace lw::inline base {
namespace detail {

void call_with_enough_stack(const std::function<void()>& work);
void call_interruptibly(const std::function<void()>& work);

template <typename Work>
auto result_through(void (*call)(const std::function<void()>&), Work& work) {
  using Result = std::invoke_result_t<Work&>;
  if constexpr (std::is_void_v<Result>) {
    call(std::ref(work));
  } else {
    std::optional<Result> result;
    call([&] { result.emplace(work()); });
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
  }
}

}  // namespace detail

/// The parsers, the passes and LLVM all recurse, and their limits on depth assume the usual 8 MB of stack. A
/// caller may have far less. Throws Error if there is no memory for a larger one.
template <typename Work>
auto with_enough_stack(Work work) {
  return detail::result_through(detail::call_with_enough_stack, work);
}

/// Lets the caller's InterruptScope stop the work. Without memory for a thread, the work runs to its end.
template <typename Work>
auto interruptibly(Work work) {
  return detail::result_through(detail::call_interruptibly, work);
}

}  // namespace lw::inline base
