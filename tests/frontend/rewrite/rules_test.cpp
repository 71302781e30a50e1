// Random walks over the real table. Every rewrite that is possible on the way must keep the value.

#include <random>
#include <set>

#include "frontend/rewrite/checks.h"

namespace lw::rise {
namespace {

// Folds that are neither associative nor commutative, and bodies that use their neighbours' variables, are
// there for a rule with a missing condition to stumble on.
constexpr auto kStarts = std::to_array<const char*>({
    "A |> map (fun r => transpose B |> map (dot r))",
    "P |> map (fun r => map (fun x => x * reduce add 1 r) r)",
    "P |> map (map abs) |> map (reduceSeq (fun a x => 2 * a + x) 1)",
    "zip A P |> map (fun p => reduceSeq (fun a x => a + x * reduce max 0 (snd p)) (reduce add 0 (snd p)) "
    "(fst p))",
    "reduceSeq (fun a r => a + reduceSeq (fun b x => b + x * x) 0 r) 3 P",
    "reduceSeq (fun a r => reduceSeq (fun b x => b + x * reduce min 0 r) a r) 3 P",
    "reduceSeq (fun a r => reduceSeq (fun b x => x - b) a r) 3 (split 2 u)",
    "reduceSeq (fun a x => a + min a x) 1 u",
    "reduce add 1 u",
    "(reduceSeq (fun a x => max a (abs x)) 1 u, reduceSeq min 2 v)",
    "let s = reduce add 0 u in map (fun x => x * s) v",
    "dot (join [[3, 0, -3], [10, 0, -10]]) (join (split 3 [1, 2, 3, 4, 5, 7]))",
    "slide2d 2 1 P |> map (map (fun w => dot (join [[1, 2], [3, 6]]) (join w)))",
    "(reduceSeq (fun a p => a + fst p * snd p) 0 (zip (join [[1, 2, 0], [2, 4, 0]]) (join (split 3 [1, 2, 3, "
    "4, 5, 7]))),"
    " reduceSeq (fun a p => a + fst p * snd p) 0 (zip (join [[1, 2, 3], [4, 5, 7]]) (join [[1, 2, 0], [2, 4, "
    "0]])))",
    "dot (join [[1, 2, 0], [2, 4, 0]]) (join (split 2 [1, 2, 3, 4, 5, 7]))",
    "(split 2 (slide 3 1 u), split 3 (map neg v))",
    "(map (map abs) (slide 3 1 u), transpose (map (slide 3 1) P))",
    "slide 2 2 (map neg (map (fun x => x) (join (split 2 u))))",
    "(fst (unzip (zip u v)), (map fst (zip u v), snd (1, map snd (zip u v))))",
    "toMem (transpose (transpose (map copy P)))",
});

struct Rewrite {
  const Rule* rule;
  Term term;
};

/// One step anywhere in a term.
void add_rewrites(EGraph& graph, const Term& term, const std::function<Term(Term)>& in_place,
                  std::vector<Rewrite>& all) {
  for (const Rule& rule : built_in_rules()) {
    for (Match& match : find_matches(graph, rule, graph.add(term))) {
      for (const int64_t size : {2, 3}) {
        if (rule.open_size) match.sizes[*rule.open_size] = size;
        if (const std::optional<ClassId> right = instantiate(graph, match, DType::F32))
          all.push_back({&rule, in_place(graph.smallest_term(*right))});
        if (!rule.open_size) break;
      }
    }
  }
  for (size_t i = 0; i < term.children().size(); ++i) {
    const auto in_parent = [&](Term child) {
      std::vector<Term> children = term.children();
      children[i] = std::move(child);
      return in_place(Term(term.label(), children));
    };
    add_rewrites(graph, term.child(i), in_parent, all);
  }
}

std::vector<Rewrite> rewrites_of(const Term& term, const Source& source) {
  EGraph graph;
  std::vector<Rewrite> all;
  add_rewrites(graph, term, [](Term whole) { return whole; }, all);
  const auto has_remainder = [&](const Term& part) {
    return part.type().has_elements() && !part.type().length().with(source.declarations.sizes).as_integer();
  };
  std::erase_if(all, [&](const Rewrite& rewrite) { return rewrite.term.any(has_remainder); });
  return all;
}

/// Takes each rule that applies as often as any other, however many places it matches in.
const Rewrite& pick(const std::vector<Rewrite>& all, std::mt19937& random) {
  std::map<const Rule*, std::vector<const Rewrite*>> by_rule;
  for (const Rewrite& rewrite : all) by_rule[rewrite.rule].push_back(&rewrite);
  const auto& places = std::next(by_rule.begin(), static_cast<ptrdiff_t>(random() % by_rule.size()))->second;
  return *places[random() % places.size()];
}

TEST(RiseRules, EachFiresAndKeepsEveryValue) {
  std::seed_seq seed{GTEST_FLAG_GET(random_seed)};
  std::mt19937 random(seed);
  std::set<std::string> fired;
  for (const char* start : kStarts) {
    const Source source = program(start);
    const Datum expected = value_of(source.program, source);
    for (int walk = 0; walk < 3; ++walk) {
      Term term = source.program;
      for (int step = 0; step < 7; ++step) {
        const std::vector<Rewrite> all = rewrites_of(term, source);
        if (all.empty()) break;
        for (const auto& [rule, next] : all) {
          ASSERT_TRUE(value_of(next, source) == expected) << rule->name << "\n"
                                                          << to_text(term) << "\n"
                                                          << to_text(next);
          fired.insert(rule->name);
        }
        term = pick(all, random).term;
        ASSERT_EQ(program(to_text(term)).program, term) << to_text(term);
      }
    }
  }
  for (const Rule& rule : built_in_rules()) EXPECT_TRUE(fired.contains(rule.name)) << rule.name;
}

TEST(RiseRules, WhateverTheyMakeLowersToTheSameValue) {
  std::seed_seq seed{GTEST_FLAG_GET(random_seed)};
  std::mt19937 random(seed);
  int refused = 0;
  for (int walk = 0; walk < 200; ++walk) {
    const Source source = program(kStarts[walk % kStarts.size()]);
    Term term = source.program;
    for (int step = 0; step < 8; ++step) {
      const std::vector<Rewrite> all = rewrites_of(term, source);
      if (!all.empty()) term = pick(all, random).term;
    }
    try {
      ASSERT_TRUE(lowers_right(term, source, walk % 3 == 0));
    } catch (const Error& error) {
      const std::string_view cause = error.what();
      ASSERT_TRUE(cause.starts_with("a fold's accumulator") ||
                  cause.find("cannot be kept") != std::string_view::npos)
          << error.what() << to_text(term);
      ++refused;
    }
  }
  EXPECT_LT(refused, 20);
}

}  // namespace
}  // namespace lw::rise
