#include <algorithm>
#include <array>

#include "frontend/rewrite/egraph/rule.h"

// `?f x` matches any term, and `?f` alone only one that does not use `x`. So each law's conditions on free
// variables are part of how it is written. The laws marked as reordering a sum change how floats round.

namespace lw::rise {
namespace {

struct Section {
  Group group;
  std::string_view name;
  std::string_view laws;
};

constexpr auto kTable = std::to_array<Section>({
    {Group::Sequential, "sequential", R"(
reduce_seq: reduce ?o ?z ?xs = reduceSeq ?o ?z ?xs
fuse_reduce_map: reduceSeq ?o ?z (map ?f ?xs) = reduceSeq (fun a x => ?o a (?f x)) ?z ?xs if computes(?f)
# Reorders a sum.
continue_sum: reduceSeq (fun a x => a + reduceSeq (?o x) 0 (?ys x)) ?z ?xs =
  reduceSeq (fun a x => reduceSeq (?o x) a (?ys x)) ?z ?xs if adds(?o)
)"},
    {Group::Split, "splitting", R"(
split_map: map ?f ?xs = join (map (map ?f) (split ?b ?xs)) if divides(?b, ?xs)
split_reduce: reduceSeq ?o ?z ?xs = reduceSeq (reduceSeq ?o) ?z (split ?b ?xs) if divides(?b, ?xs)
# Reorders a sum.
split_sum: reduceSeq ?o ?z ?xs = reduceSeq add ?z (map (reduceSeq ?o 0) (split ?b ?xs))
  if adds(?o), lanes(?xs), divides(?b, ?xs)
)"},
    {Group::Interchange, "interchange", R"(
swap_maps: map (fun x => map (?f x) ?ys) ?xs = transpose (map (fun y => map (fun x => ?f x y) ?xs) ?ys)
swap_nested_maps: map (fun x => map ?f (?ys x)) ?xs = transpose (map (map ?f) (transpose (map ?ys ?xs)))
  if varies(?ys)
swap_zipped_maps: map (fun x => map (?f x) (?ys x)) ?xs =
  transpose (map (fun ys => map (fun p => ?f (fst p) (snd p)) (zip ?xs ys)) (transpose (map ?ys ?xs)))
  if varies(?f), varies(?ys)
lift_reduce: map (fun x => reduceSeq ?o (?z x) (?ys x)) ?xs =
  reduceSeq (fun as ys => map (fun p => ?o (fst p) (snd p)) (zip as ys)) (map ?z ?xs) (transpose (map ?ys ?xs))
lift_zipped_reduce: map (fun x => reduceSeq (?o x) (?z x) (?ys x)) ?xs =
  reduceSeq (fun as ys => map (fun p => ?o (fst (snd p)) (fst p) (snd (snd p))) (zip as (zip ?xs ys))
  ) (map ?z ?xs) (transpose (map ?ys ?xs))
  if varies(?o)
# Reorders a sum.
swap_sums: reduceSeq (fun a x => reduceSeq (?o x) a (?ys x)) ?z ?xs =
  reduceSeq (fun a ys => reduceSeq (fun b p => ?o (fst p) b (snd p)) a (zip ?xs ys)) ?z (transpose (map ?ys ?xs))
  if adds(?o)
pull_view: map (fun x => ?v (?e x)) ?xs = map ?v (map ?e ?xs) if view(?v), computes(?e), array(?e)
)"},
    {Group::Store, "storing", R"(
store: ?xs = toMem ?xs if array(?xs), computes(?xs)
store_copy: ?xs = toMem (copy ?xs) if array(?xs), view(?xs)
copy_elements: copy ?xs = map copy ?xs if array(?xs)
store_before_view: toMem (?v ?xs) = ?v (toMem ?xs) if view(?v), computes(?xs)
)"},
    {Group::Vectorize, "vectorizing", R"(
vectorize: map ?f ?xs = asScalar (map (mapVec ?f) (asVector ?b ?xs)) if flat(?f), lanes(?xs), divides(?b, ?xs)
# These give each lane a partial result of its own. The first reorders a sum.
partial_sums: reduceSeq ?o ?z ?xs = reduceSeq add ?z (
  reduceSeq (fun as ys => map (fun p => ?o (fst p) (snd p)) (zip as ys)) (generate ?b (fun i => 0)) (split ?b ?xs))
  if adds(?o), lanes(?xs), divides(?b, ?xs)
partial_maxima: reduceSeq (fun a x => max a (?e x)) ?z ?xs = reduceSeq max ?z (
  reduceSeq (fun as ys => map (fun p => max (fst p) (?e (snd p))) (zip as ys)) (generate ?b (fun i => -inf)) (split ?b ?xs))
  if lanes(?xs), divides(?b, ?xs)
partial_minima: reduceSeq (fun a x => min a (?e x)) ?z ?xs = reduceSeq min ?z (
  reduceSeq (fun as ys => map (fun p => min (fst p) (?e (snd p))) (zip as ys)) (generate ?b (fun i => inf)) (split ?b ?xs))
  if lanes(?xs), divides(?b, ?xs)
)"},
    {Group::Annotate, "annotating", R"(
parallel: map ?f ?xs = mapPar ?f ?xs
map_seq: map ?f ?xs = mapSeq ?f ?xs
unroll_map: map ?f ?xs = mapSeqUnroll ?f ?xs
unroll_reduce: reduceSeq ?o ?z ?xs = reduceSeqUnroll ?o ?z ?xs
)"},
    {Group::Algebra, "algebra", R"(
fuse_maps: map ?f (map ?g ?xs) = map (fun x => ?f (?g x)) ?xs
fission: map (fun x => ?f (?e x)) ?xs = map ?f (map ?e ?xs) if compound(?e)
fission_reduce: reduceSeq (fun a x => a + ?e x) ?z ?xs = reduceSeq add ?z (map ?e ?xs) if computes(?e)
split_before_map: split ?b (map ?f ?xs) = map (map ?f) (split ?b ?xs)
slide_before_map: slide ?w ?s (map ?f ?xs) = map (map ?f) (slide ?w ?s ?xs)
map_before_slide: map (map ?f) (slide ?w ?s ?xs) = slide ?w ?s (map ?f ?xs)
transpose_before_slide: transpose (map (slide ?w ?s) ?xs) = map transpose (slide ?w ?s (transpose ?xs))
split_before_slide: split ?b (slide ?w 1 ?xs) = map (slide ?w 1) (slide (?b + ?w - 1) ?b ?xs)
# These reorder a sum.
block_sum: reduce add ?z ?xs = reduce add ?z (map (reduce add 0) (split ?b ?xs)) if numbers(?xs), divides(?b, ?xs)
separate: reduceSeq (fun a p => a + fst p * snd p) 0 (zip (join ?w) (join ?xs)) =
  dot ?v (map (dot ?u) (transpose ?xs)) if same_type(?w, ?xs), outer_product(?w, ?u, ?v)
separate_flipped: reduceSeq (fun a p => a + fst p * snd p) 0 (zip (join ?xs) (join ?w)) =
  dot ?v (map (dot ?u) (transpose ?xs)) if same_type(?w, ?xs), outer_product(?w, ?u, ?v)
)"},
    {Group::Tidy, "tidying", R"(
transpose_twice: transpose (transpose ?xs) = ?xs
join_split: join (split ?b ?xs) = ?xs
map_identity: map (fun x => x) ?xs = ?xs
map_fst_zip: map fst (zip ?xs ?ys) = ?xs
map_snd_zip: map snd (zip ?xs ?ys) = ?ys
unzip_zip: unzip (zip ?xs ?ys) = (?xs, ?ys)
fst_pair: fst (?x, ?y) = ?x
snd_pair: snd (?x, ?y) = ?y
)"},
});

}  // namespace

const std::vector<Rule>& built_in_rules() {
  static const std::vector<Rule> rules = [] {
    const Globals globals;
    std::vector<Rule> all;
    for (const Section& section : kTable) {
      for (Reader reader(section.laws, section.name); !reader.sees(Token::Kind::EndOfText);
           reader.skip_line_break())
        all.push_back(read_rule(reader, globals, section.group));
    }
    return all;
  }();
  return rules;
}

std::optional<Group> group_named(std::string_view name) {
  const auto* found = std::ranges::find(kTable, name, &Section::name);
  return found == kTable.end() ? std::nullopt : std::optional(found->group);
}

}  // namespace lw::rise
