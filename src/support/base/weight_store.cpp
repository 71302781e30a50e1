#include "support/base/weight_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <vector>
#include "support/base/cache_folder.h"
#include "support/base/descriptor.h"
#include "support/base/fork_lock.h"

namespace lw::inline base {
namespace {

struct Unmap {
  size_t bytes;
  void operator()(void* start) const { munmap(start, bytes); }
};

/// Null if it cannot be done.
std::shared_ptr<void> in_nameless_file(std::string_view bytes) {
  // Passing that limit would end the process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes.size()) return nullptr;
  std::error_code ignored;
  std::filesystem::create_directories(cache_folder(), ignored);
  std::optional<Descriptor> file;
  try {
    file.emplace(open(cache_folder().c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                 "make a file for weights");
  } catch (const Error&) {
    return nullptr;
  }
  for (std::string_view left = bytes; !left.empty();) {
    const ssize_t written = write(file->number(), left.data(), left.size());
    if (written <= 0) return nullptr;
    left.remove_prefix(written);
  }
  void* start = mmap(nullptr, bytes.size(), PROT_READ, MAP_SHARED, file->number(), 0);
  return start == MAP_FAILED ? nullptr : std::shared_ptr<void>(start, Unmap{bytes.size()});
}

/// Almost always differs for different weights, and reads little of them.
size_t fingerprint(std::string_view bytes) {
  constexpr size_t kSamples = 16;
  constexpr size_t kSampleBytes = 256;
  std::string samples = std::to_string(bytes.size());
  for (size_t i = 0; i < kSamples; ++i) samples += bytes.substr(bytes.size() / kSamples * i, kSampleBytes);
  return std::hash<std::string>()(samples);
}

class WeightStore {
 public:
  /// Never destroyed, since a thread may still be loading when the process exits.
  static WeightStore& get() {
    static auto* const store = new WeightStore;
    return *store;
  }

  std::shared_ptr<void> keep(const Array& array) {
    const std::string_view bytes(array.data<char>(), array.bytes());
    const std::pair key(bytes.size(), fingerprint(bytes));
    for (const std::shared_ptr<void>& known : candidates(key)) {
      const bool is_equal = bytes == std::string_view(static_cast<const char*>(known.get()), bytes.size());
      page_out(known.get());
      if (is_equal) return known;
    }
    std::shared_ptr<void> kept = in_nameless_file(bytes);
    if (!kept) kept = {std::make_shared<Array>(array), array.data()};
    const std::lock_guard lock(mutex_);
    if (by_contents_.size() > 2 * alive_) forget_expired();
    by_contents_.emplace(key, kept);
    by_address_.insert_or_assign(kept.get(), kept);
    return kept;
  }

  void page_out(const void* start) {
    std::shared_ptr<void> kept;
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = by_address_.find(start); found != by_address_.end()) kept = found->second.lock();
    }
    if (const Unmap* mapping = std::get_deleter<Unmap>(kept))
      madvise(kept.get(), mapping->bytes, MADV_DONTNEED);
  }

 private:
  /// The size and the fingerprint.
  using Key = std::pair<size_t, size_t>;

  std::vector<std::shared_ptr<void>> candidates(const Key& key) {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<void>> alive;
    for (auto [entry, end] = by_contents_.equal_range(key); entry != end; ++entry) {
      if (std::shared_ptr<void> known = entry->second.lock()) alive.push_back(std::move(known));
    }
    return alive;
  }

  void forget_expired() {
    const auto has_expired = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(by_contents_, has_expired);
    std::erase_if(by_address_, has_expired);
    alive_ = by_contents_.size();
  }

  ForkSafeMutex mutex_;
  std::multimap<Key, std::weak_ptr<void>> by_contents_;
  std::map<const void*, std::weak_ptr<void>> by_address_;
  /// When the expired ones were last forgotten.
  size_t alive_ = 0;
};

}  // namespace

Array stored_weight(const Array& array) {
  if (array.bytes() <= kMostSmallWeightBytes) return array;
  return {array.type(), array.shape(), WeightStore::get().keep(array)};
}

void page_out(const Array& array) {
  if (array.bytes() > kMostSmallWeightBytes) WeightStore::get().page_out(array.data());
}

}  // namespace lw::inline base
