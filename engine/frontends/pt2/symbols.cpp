#include "engine/frontends/pt2/symbols.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg::pt2 {
namespace {

constexpr int kDeepestCall = 64;

double applied(std::string_view function, const std::vector<double>& x) {
    if (x.empty()) return NAN;
    const double first = x.front(), last = x.back();
    if (function == "Add") return std::reduce(x.begin(), x.end());
    if (function == "Mul") return std::reduce(x.begin(), x.end(), 1.0, std::multiplies());
    if (function == "Max") return std::ranges::max(x);
    if (function == "Min") return std::ranges::min(x);
    if (function == "Pow" || function == "PowByNatural" || function == "FloatPow") return std::pow(first, last);
    if (function == "OpaqueUnaryFn_sqrt") return std::sqrt(first);
    if (function == "FloorDiv" || function == "CleanDiv") return std::floor(first / last);
    if (function == "CeilDiv") return std::ceil(first / last);
    if (function == "Mod" || function == "PythonMod") return first - std::floor(first / last) * last;
    if (function == "Rational" || function.ends_with("TrueDiv")) return first / last;
    if (function == "floor" || function == "FloorToInt") return std::floor(first);
    if (function == "ceiling" || function == "CeilToInt") return std::ceil(first);
    if (function == "TruncToInt") return std::trunc(first);
    if (function == "Equality") return first == last;
    if (function == "Unequality") return first != last;
    if (function == "LessThan") return first <= last;
    if (function == "GreaterThan") return first >= last;
    if (function == "StrictLessThan") return first < last;
    if (function == "StrictGreaterThan") return first > last;
    if (function == "And") return std::ranges::min(x);
    if (function == "Or") return std::ranges::max(x);
    if (function == "Not") return first == 0;
    return function == "Integer" || function == "Float" || function == "ToFloat" ? first : NAN;
}

std::string_view takeUntil(std::string_view& text, const char* ends) {
    const std::string_view taken = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(taken.size());
    return taken;
}

/// Reads one term. NaN stands for what is not known.
double term(std::string_view& text, const Symbols& symbols, int depth) {
    text.remove_prefix(std::min(text.find_first_not_of(" '"), text.size()));
    const std::string word(takeUntil(text, "(),'"));
    if (!text.starts_with('(')) {
        takeUntil(text, "),");
        if (symbols.contains(word)) return static_cast<double>(symbols.at(word));
        char* end = nullptr;
        const double number = std::strtod(word.c_str(), &end);
        return *end == 0 ? number : NAN;
    }
    if (depth > kDeepestCall) {
        text = {};
        return NAN;
    }
    std::vector<double> arguments;
    while (!text.empty() && text.front() != ')') {
        text.remove_prefix(1);
        arguments.push_back(term(text, symbols, depth + 1));
    }
    if (text.empty()) return NAN;
    text.remove_prefix(1);
    // The other arguments of these two are assumptions, and a precision.
    if (word == "Symbol" || word == "Float") return arguments.front();
    return std::ranges::any_of(arguments, [](double x) { return std::isnan(x); }) ? NAN : applied(word, arguments);
}

} // namespace

std::optional<int64_t> sizeFrom(std::string_view expression, const Symbols& symbols) {
    const double size = term(expression, symbols, 0);
    return std::fabs(size) < 0x1p53 ? std::optional(std::llround(size)) : std::nullopt;
}

std::optional<double> realFrom(std::string_view expression, const Symbols& symbols) {
    const double value = term(expression, symbols, 0);
    return std::isnan(value) ? std::nullopt : std::optional(value);
}

void solve(std::string_view expression, int64_t size, Symbols& symbols) {
    constexpr std::string_view kOpening = "Symbol('";
    const size_t start = expression.find(kOpening);
    if (start == std::string_view::npos) return;
    std::string_view rest = expression.substr(start + kOpening.size());
    const std::string name(takeUntil(rest, "'"));
    const auto base = sizeFrom(expression, {{name, 0}}), next = sizeFrom(expression, {{name, 1}});
    if (base && next && base != next && (size - *base) % (*next - *base) == 0)
        symbols[name] = (size - *base) / (*next - *base);
}

} // namespace dg::pt2
