#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <deque>

#include "bindings.h"
#include "loopwright/autotune/space.h"

namespace lw::python {

using namespace loopwright::autotune;

Value to_value(nb::handle object) {
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::int_>(object)) return nb::cast<std::int64_t>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  return nb::cast<std::string>(object);
}

nb::object to_object(const Value& value) {
  return std::visit([](const auto& held) { return nb::cast(held); }, value.variant());
}

namespace {

/// A name, a range, and the object that each of its values stands for, if they are not simply numbers.
using GivenParameter = std::tuple<std::string, Range, std::optional<nb::tuple>>;
/// A description, a function, the parameters that it takes, and its keywords if it needs any.
using GivenFunction =
    std::tuple<std::string, nb::callable, std::vector<std::size_t>, std::optional<nb::tuple>>;
using GivenConstraint = std::variant<std::string, GivenFunction>;

/// Calls a constraint. It may do so many millions of times, mostly with one argument changed.
class ConstraintCall {
 public:
  ConstraintCall(const GivenFunction& given, const std::vector<GivenParameter>& parameters) {
    const auto& [description, function, taken, keywords] = given;
    description_ = description;
    function_ = function.ptr();
    keywords_ = keywords ? keywords->ptr() : nullptr;
    for (const std::size_t index : taken) arguments_.push_back({&parameters.at(index), {}, {}});
    stack_.resize(taken.size());
  }

  bool operator()(std::span<const Value> values) {
    for (std::size_t i = 0; i < values.size(); ++i) stack_[i] = arguments_[i].object_for(values[i]);
    const nb::object result =
        nb::steal(PyObject_Vectorcall(function_, stack_.data(), keywords_ ? 0 : stack_.size(), keywords_));
    const int truth = result.is_valid() ? PyObject_IsTrue(result.ptr()) : -1;
    if (truth < 0) raise_with_note();
    return truth != 0;
  }

 private:
  struct Argument {
    const GivenParameter* parameter;
    Value value;
    nb::object object;

    PyObject* object_for(const Value& wanted) {
      if (!object.is_valid() || value != wanted) {
        const auto& [name, range, objects] = *parameter;
        const std::optional<std::int64_t> position = objects ? range.position_of(wanted) : std::nullopt;
        object = objects && position ? nb::object((*objects)[*position]) : to_object(wanted);
        value = wanted;
      }
      return object.ptr();
    }
  };

  [[noreturn]] void raise_with_note() const {
    try {
      throw nb::python_error();
    } catch (const nb::python_error& error) {
      nb::list values;
      for (const Argument& argument : arguments_) {
        values.append(nb::str("{} = {!r}").format(std::get<0>(*argument.parameter), argument.object));
      }
      error.value().attr("add_note")(
          nb::str("in the constraint {}, for {}").format(description_, nb::str(", ").attr("join")(values)));
      throw;
    }
  }

  std::string description_;
  PyObject* function_;
  PyObject* keywords_;
  std::vector<Argument> arguments_;
  std::vector<PyObject*> stack_;
};

Space make_space(const std::vector<GivenParameter>& given, const std::vector<GivenConstraint>& conditions) {
  std::vector<Parameter> parameters;
  parameters.reserve(given.size());
  for (const auto& [name, range, objects] : given) parameters.push_back({name, range});

  // A space calls its predicates only while it is made.
  std::deque<ConstraintCall> calls;
  std::vector<Constraint> constraints;
  for (const GivenConstraint& condition : conditions) {
    if (const auto* function = std::get_if<GivenFunction>(&condition)) {
      std::vector<std::string> names;
      for (const std::size_t index : std::get<2>(*function)) names.push_back(parameters.at(index).name);
      constraints.emplace_back(std::get<0>(*function), names, std::ref(calls.emplace_back(*function, given)));
    } else {
      constraints.emplace_back(std::get<std::string>(condition));
    }
  }

  // Taking the lock for each call would cost as much as the call. Other threads get their turns during one.
  std::optional<nb::gil_scoped_release> released;
  if (calls.empty()) released.emplace();
  return Space(std::move(parameters), std::move(constraints));
}

nb::int_ to_int(const Count& count) { return nb::int_(nb::str(count.text().c_str())); }

Range make_set(const nb::list& objects) {
  std::vector<Value> values;
  values.reserve(objects.size());
  for (const nb::handle object : objects) values.push_back(to_value(object));
  return Range::set(values);
}

}  // namespace

void bind_spaces(nb::module_& module) {
  using std::int64_t;
  nb::class_<Range>(module, "Range")
      .def_static("interval", nb::overload_cast<int64_t, int64_t, int64_t>(&Range::interval))
      .def_static("real_interval", &Range::real_interval)
      .def_static("set", make_set)
      .def("size", &Range::size)
      .def("at", [](const Range& range, int64_t position) { return to_object(range[position]); })
      .def("position_of",
           [](const Range& range, nb::handle value) { return range.position_of(to_value(value)); });

  nb::class_<Space>(module, "Space")
      .def(nb::new_(&make_space))
      .def("size", [](const Space& space) { return to_int(space.size()); })
      .def("unconstrained_size", [](const Space& space) { return to_int(space.unconstrained_size()); })
      .def("contains", &Space::contains)
      .def("at",
           [](const Space& space, const nb::int_& index) {
             return space.at(Count::parse(nb::str(nb::handle(index)).c_str()));
           })
      .def("index_of", [](const Space& space, const Point& point) { return to_int(space.index_of(point)); })
      .def("at_coordinates",
           [](const Space& space, const std::vector<double>& coordinates) {
             return space.at_coordinates(coordinates);
           })
      .def("coordinates_of", &Space::coordinates_of)
      .def("neighbours", &Space::neighbours, WithoutGil());
}

}  // namespace lw::python
