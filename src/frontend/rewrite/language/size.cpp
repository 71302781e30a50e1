#include "frontend/rewrite/language/size.h"

#include <numeric>
#include <ranges>

#include "compiler/ir/simplify.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

constexpr int64_t kLargestNumber = int64_t{1} << 60;
constexpr size_t kMostTerms = 64;
constexpr int kLargestPower = 16;

int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kLargestNumber || product < -kLargestNumber)
    fail("a size is too large");
  return product;
}

}  // namespace

Size::Size(int64_t value) { add({}, {value, 1}); }

Size Size::named(Symbol name) {
  Size size;
  size.add({{name, 1}}, {1, 1});
  return size;
}

void Size::add(const Powers& powers, Ratio coefficient) {
  Ratio& sum = terms_[powers];
  const int64_t numerator =
      times(sum.numerator, coefficient.denominator) + times(coefficient.numerator, sum.denominator);
  const int64_t denominator = times(sum.denominator, coefficient.denominator);
  const int64_t common = std::gcd(numerator, denominator) * (denominator < 0 ? -1 : 1);
  sum = {numerator / common, denominator / common};
  if (numerator == 0) terms_.erase(powers);
  if (terms_.size() > kMostTerms) fail("a size has more terms than the limit of {}", kMostTerms);
}

Size operator+(Size a, const Size& b) {
  for (const auto& [powers, coefficient] : b.terms_) a.add(powers, coefficient);
  return a;
}

Size operator-(const Size& a, const Size& b) { return a + (b * -1); }

Size operator*(const Size& a, const Size& b) {
  Size product;
  for (const auto& [first, x] : a.terms_) {
    for (const auto& [second, y] : b.terms_) {
      Size::Powers powers = first;
      for (const auto& [name, power] : second) {
        const int sum = powers[name] += power;
        if (std::abs(sum) > kLargestPower) fail("a size has a power beyond the limit of {}", kLargestPower);
        if (sum == 0) powers.erase(name);
      }
      product.add(powers, {times(x.numerator, y.numerator), times(x.denominator, y.denominator)});
    }
  }
  return product;
}

Size operator/(const Size& a, const Size& b) {
  if (!b.is_product()) fail("a size cannot be divided by {}", b.text());
  auto [powers, coefficient] = std::pair<Size::Powers, Size::Ratio>(*b.terms_.begin());
  for (int& power : std::views::values(powers)) power = -power;
  Size inverse;
  inverse.add(powers, {coefficient.denominator, coefficient.numerator});
  return a * inverse;
}

bool Size::shares_name_with(const Size& other) const {
  return std::ranges::any_of(names(), [&](Symbol name) { return other.names().contains(name); });
}

std::set<Symbol> Size::names() const {
  std::set<Symbol> names;
  for (const Powers& powers : std::views::keys(terms_)) {
    for (const Symbol name : std::views::keys(powers)) names.insert(name);
  }
  return names;
}

std::optional<int64_t> Size::as_integer() const {
  if (terms_.empty()) return 0;
  const auto& [powers, coefficient] = *terms_.rbegin();
  if (!powers.empty() || coefficient.denominator != 1) return std::nullopt;
  return coefficient.numerator;
}

std::optional<Symbol> Size::as_name() const {
  const std::set<Symbol> all = names();
  if (all.empty() || *this != named(*all.begin())) return std::nullopt;
  return *all.begin();
}

Size Size::with(const SizeValues& values) const {
  Size sum;
  for (const auto& [powers, coefficient] : terms_) {
    Size term;
    term.add({}, coefficient);
    for (const auto& [name, power] : powers) {
      const auto found = values.find(name);
      const Size value = found == values.end() ? named(name) : found->second;
      for (int i = 0; i < std::abs(power); ++i) term = power > 0 ? term * value : term / value;
    }
    sum = sum + term;
  }
  return sum;
}

Size Size::denominator() const {
  for (const auto& [powers, coefficient] : terms_) {
    Size divisor = coefficient.denominator;
    for (const auto& [name, power] : powers) {
      for (int i = power; i < 0; ++i) divisor = divisor * named(name);
    }
    if (divisor != 1) return divisor * (*this * divisor).denominator();
  }
  return 1;
}

Expr Size::expr() const {
  if (const Size divisor = denominator(); divisor != 1) return (*this * divisor).expr() / divisor.expr();
  Expr sum = 0;
  for (const auto& [powers, coefficient] : terms_) {
    Expr term = coefficient.numerator;
    for (const auto& [name, power] : powers) {
      for (int i = 0; i < power; ++i) term = term * Expr::var(name);
    }
    sum = sum + term;
  }
  return simplify(sum);
}

Expr Size::ceiling() const {
  const Size divisor = denominator();
  return divisor == 1 ? expr() : simplify(((*this * divisor) + divisor - 1).expr() / divisor.expr());
}

std::string Size::text() const {
  std::string sum;
  for (const auto& [powers, coefficient] : std::views::reverse(terms_)) {
    std::vector<std::string> factors;
    std::string divisors;
    if (std::abs(coefficient.numerator) != 1)
      factors.push_back(std::to_string(std::abs(coefficient.numerator)));
    for (const auto& [name, power] : powers) {
      for (int i = 0; i < power; ++i) factors.push_back(name.str());
      for (int i = power; i < 0; ++i) divisors += " / " + name.str();
    }
    if (factors.empty()) factors.emplace_back("1");
    if (coefficient.denominator != 1) divisors += fmt::format(" / {}", coefficient.denominator);
    if (!sum.empty()) sum += coefficient.numerator < 0 ? " - " : " + ";
    if (sum.empty() && coefficient.numerator < 0) sum = "0 - ";
    sum += fmt::format("{}{}", fmt::join(factors, " * "), divisors);
  }
  return sum.empty() ? "0" : sum;
}

size_t Size::hash() const {
  size_t hash = 0;
  for (const auto& [powers, coefficient] : terms_) {
    hash = mixed(mixed(hash, coefficient.numerator), coefficient.denominator);
    for (const auto& [name, power] : powers) hash = mixed(hash, std::hash<Symbol>()(name) + power);
  }
  return hash;
}

}  // namespace lw::rise
