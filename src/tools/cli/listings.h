#pragma once

#include <array>

#include "loopwright/session.h"

namespace lw::cli {

struct ListingName {
  loopwright::Listing listing;
  /// The flag of `show`, and the key in its JSON.
  const char* name;
  const char* help;
};

inline constexpr std::array<ListingName, 5> kListings{{
    {loopwright::Listing::Computation, "computation", "Print each task as kernel text"},
    {loopwright::Listing::Sketches, "sketches", "Print the sketches that the tuner searches"},
    {loopwright::Listing::Schedule, "schedule", "Print the schedule in use"},
    {loopwright::Listing::Loops, "loops", "Print the loops that the schedule yields"},
    {loopwright::Listing::Assembly, "assembly", "Print the machine code as assembly"},
}};

}  // namespace lw::cli
