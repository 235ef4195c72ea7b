#include "engine/frontends/pt2/guards.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>

namespace dg::pt2 {
namespace {

constexpr int kDeepestGuard = 64;

double called(std::string_view function, const std::vector<double>& arguments) {
    const double first = arguments.front();
    if (function == "min" || function == "sym_min") return std::ranges::min(arguments);
    if (function == "max" || function == "sym_max") return std::ranges::max(arguments);
    if (function == "floor") return std::floor(first);
    if (function == "ceil") return std::ceil(first);
    if (function == "trunc" || function == "int" || function == "sym_int") return std::trunc(first);
    if (function == "round" && arguments.size() == 1) return std::nearbyint(first);
    if (function == "sqrt" || function == "_sym_sqrt") return std::sqrt(first);
    if (function == "abs") return std::fabs(first);
    if (function == "float" || function == "sym_float") return first;
    reject("the function is not known");
}

/// One method for each level of Python's precedence. A truth value is 0 or 1.
class GuardEvaluator {
public:
    GuardEvaluator(std::string_view text, const SizeLookup& lookUp) : m_rest(text), m_lookUp(lookUp) {}

    double whole() {
        const double value = expression();
        skipSpaces();
        if (!m_rest.empty()) reject("text is left over");
        return value;
    }

private:
    void skipSpaces() { m_rest.remove_prefix(std::min(m_rest.find_first_not_of(" \n"), m_rest.size())); }

    bool take(std::string_view token) {
        skipSpaces();
        if (!m_rest.starts_with(token)) return false;
        m_rest.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!take(token)) reject("'{}' is missing", token);
    }

    std::string takeUntil(const char* ends) {
        const std::string taken(m_rest.substr(0, m_rest.find_first_of(ends)));
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    /// Each way to recurse passes through here.
    template <class Parse> double nested(Parse parse) {
        if (++m_depth > kDeepestGuard) reject("it nests too deeply");
        const double value = parse();
        --m_depth;
        return value;
    }

    double expression() {
        return nested([&] {
            const double value = disjunction();
            if (!take("if ")) return value;
            const bool condition = disjunction() != 0;
            expect("else");
            const double otherwise = expression();
            return condition ? value : otherwise;
        });
    }

    double disjunction() {
        double value = conjunction();
        while (take("or ")) value = conjunction() != 0 || value != 0;
        return value;
    }

    double conjunction() {
        double value = comparison();
        while (take("and ")) value = comparison() != 0 && value != 0;
        return value;
    }

    /// They chain, as in `2 <= n <= 8`.
    double comparison() {
        if (take("not ")) return nested([&] { return comparison() == 0; });
        double left = sum();
        std::optional<bool> holds;
        const auto compare = [&](std::string_view sign, auto test) {
            if (!take(sign)) return false;
            const double right = sum();
            holds = holds.value_or(true) && test(left, right);
            left = right;
            return true;
        };
        while (compare("==", std::equal_to()) || compare("!=", std::not_equal_to()) ||
               compare("<=", std::less_equal()) || compare(">=", std::greater_equal()) || compare("<", std::less()) ||
               compare(">", std::greater())) {}
        return holds ? *holds : left;
    }

    double sum() {
        for (double value = product();;) {
            if (take("+")) value += product();
            else if (take("-")) value -= product();
            else return value;
        }
    }

    double product() {
        for (double value = factor();;) {
            if (take("*")) {
                value *= factor();
            } else if (take("//")) {
                value = std::floor(value / factor());
            } else if (take("/")) {
                value /= factor();
            } else if (take("%")) {
                const double divisor = factor();
                value -= std::floor(value / divisor) * divisor;
            } else {
                return value;
            }
        }
    }

    double factor() {
        return nested([&] {
            if (take("-")) return -factor();
            const double base = atom();
            return take("**") ? std::pow(base, factor()) : base;
        });
    }

    double atom() {
        if (take("(")) {
            const double value = expression();
            expect(")");
            return value;
        }
        const std::string word = takeUntil(" ()[,+-*/%<>=!");
        if (word == "L") return reference();
        if (word == "True" || word == "False") return word == "True";
        if (const auto number = parseNumber(word)) return *number;
        expect("(");
        std::vector<double> arguments{expression()};
        while (take(",")) arguments.push_back(expression());
        expect(")");
        return called(word.substr(word.rfind('.') + 1), arguments);
    }

    std::string subscript() {
        std::string key = takeUntil("]");
        expect("]");
        std::erase_if(key, [](char c) { return c == '\'' || c == '"'; });
        return key;
    }

    double reference() {
        SizeReference found;
        while (found.property.empty()) {
            if (take("[")) {
                found.path.push_back(subscript());
            } else if (take(".")) {
                const std::string attribute = takeUntil(" .()[,+-*/%<>=!");
                if (take("()")) found.property = attribute;
                else found.path.push_back(attribute);
            } else {
                break;
            }
        }
        if (take("[")) found.axis = static_cast<size_t>(std::clamp(parseNumber(subscript()).value_or(0), 0.0, 1e3));
        const auto value = m_lookUp(found);
        if (!value) reject("the reference is not known");
        return *value;
    }

    std::string_view m_rest;
    const SizeLookup& m_lookUp;
    int m_depth = 0;
};

} // namespace

std::optional<bool> guardHolds(std::string_view guard, const SizeLookup& lookUp) {
    const auto value = catchRejection([&] { return GuardEvaluator(guard, lookUp).whole(); });
    return value ? std::optional(*value != 0) : std::nullopt;
}

} // namespace dg::pt2
