#include "engine/ir/builder.h"
#include "engine/ir/text_form.h"
#include "engine/support/error.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace dg {
namespace {

constexpr int kMaxNesting = 16;

template <class T> std::optional<T> numberIn(std::string_view word, auto... base) {
    T value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base...);
    if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
    return value;
}

class Parser {
public:
    Parser(std::string_view text, OpLookup findOp) : m_text(text), m_findOp(std::move(findOp)) {}

    int line() const { return 1 + static_cast<int>(std::ranges::count(m_text.substr(0, m_at), '\n')); }

    void expectEnd() {
        skipLines();
        if (m_at < m_text.size()) reject("unexpected text after the end");
    }

    Graph graph() {
        if (++m_depth > kMaxNesting) reject("graphs nest more than {} deep", kMaxNesting);
        const auto origins = std::make_shared<Origins>();
        Builder builder(origins);
        Names names;
        for (skipLines(); peek() == '%'; skipLines()) {
            const std::string name = nodeName();
            const auto origin = static_cast<OriginId>(origins->size());
            builder.setOrigins({origin});
            expect('=');
            Node& node = definition(builder, names);
            node.name = name;
            node.sourceTensor.origin = origin;
            origins->push_back({.name = name, .op = std::string(node.opName())});
            if (!names.emplace(name, node.id).second) reject("%{} is defined twice", name);
        }
        if (word() != "return") reject("expected a node or 'return'");
        const Values outputs = operands(builder, names);
        if (std::ranges::count(outputs, Value{}) > 0) reject("'_' cannot be returned");
        --m_depth;
        return builder.finish(outputs);
    }

    AttrValue attrValue() {
        if (peek() == '"') return quotedText();
        if (peek() == '[') return list();
        if (accept('(')) {
            GraphPtr body = share(graph());
            skipLines();
            expect(')');
            return body;
        }
        const std::string_view text = word();
        if (text == "none") return std::monostate{};
        if (text == "true" || text == "false") return text == "true";
        if (const auto dtype = dtypeNamed(text)) return peek() == '{' ? AttrValue(quant(*dtype)) : AttrValue(*dtype);
        if (const auto whole = numberIn<int64_t>(text)) return *whole;
        return number<double>(text);
    }

private:
    using Names = std::unordered_map<std::string, NodeId>;

    Node& definition(Builder& builder, const Names& names) {
        const std::string_view opName = word();
        if (opName == kInput.name) return builder.edit(builder.input("", type()));
        if (opName == kConstant.name) return builder.edit(builder.constant(tensor()));
        const OpDef* op = m_findOp(opName);
        if (!op) reject("'{}' is not a known op", opName);

        Values inputs = operands(builder, names);
        Attrs attrs;
        while (std::isalpha(static_cast<unsigned char>(peek()))) {
            const std::string_view key = word();
            expect('=');
            attrs.set(key, attrValue());
        }
        Types declared;
        if (accept('-')) {
            expect('>');
            do declared.push_back(type());
            while (accept(','));
        }
        if (op == &kOpaque) {
            if (declared.empty()) reject("an opaque node must declare its types");
            return builder.append(
                {.op = op, .inputs = inputs, .attrs = op->schema.complete(attrs), .outputs = declared});
        }
        for (const Value input : inputs)
            if (input) elementCount(builder.shape(input));
        Node& node = builder.edit(builder.add(*op, std::move(inputs), attrs));
        if (!declared.empty() && declared != node.outputs)
            reject("the op gives {}, not {}", toString(node.type()), toString(declared.front()));
        return node;
    }

    Values operands(const Builder& builder, const Names& names) {
        Values values;
        while (peek() == '%' || peek() == '_') {
            if (accept('_')) {
                values.emplace_back();
                continue;
            }
            const std::string name = nodeName();
            const auto found = names.find(name);
            if (found == names.end()) reject("%{} is not defined", name);
            const Value value{found->second, accept(':') ? number<int32_t>(word()) : 0};
            if (value.index < 0 || value.index >= std::ssize(builder.producer(value).outputs))
                reject("%{} has no result {}", name, value.index);
            values.push_back(value);
        }
        return values;
    }

    Type type() {
        const std::string_view name = word();
        const auto dtype = dtypeNamed(name);
        if (!dtype) reject("'{}' is not a dtype", name);
        Type result{*dtype, integers()};
        if (isKnown(result.shape)) elementCount(result.shape);
        if (peek() == '{') {
            result.quant = quant(*dtype);
            result.quant->check(result.shape);
        }
        return result;
    }

    Tensor tensor() {
        const Type declared = type();
        if (peek() != '[') {
            if (word() != "noise") reject("expected a list of values, or 'noise SEED'");
            return Tensor::noise(declared, number<uint32_t>(word()));
        }
        const Attrs values{{"values", list()}};
        if (isFloat(declared.dtype)) return Tensor::of(declared, values.floats("values"));
        return Tensor::ofInts(declared.dtype, values.ints("values")).retyped(declared);
    }

    QuantPtr quant(DType dtype) {
        Quant result{.dtype = dtype, .min = lowestOf(dtype), .max = highestOf(dtype)};
        expect('{');
        do {
            result.scales.push_back(number<float>(word()));
            expect('@');
            result.zeroPoints.push_back(number<int64_t>(word()));
        } while (accept(','));
        while (!accept('}')) {
            const std::string_view key = word();
            expect('=');
            if (key == "axis") {
                result.axis = number<int64_t>(word());
            } else if (const Ints codes = integers(); key == "codes" && codes.size() == 2) {
                result.min = codes[0];
                result.max = codes[1];
            } else {
                reject("expected axis=N or codes=[MIN,MAX]");
            }
        }
        return share(std::move(result));
    }

    AttrValue list() {
        Ints ints;
        Floats floats;
        expect('[');
        while (!accept(']')) {
            if (!floats.empty()) expect(',');
            const std::string_view text = word();
            floats.push_back(number<double>(text));
            if (const auto whole = numberIn<int64_t>(text)) ints.push_back(*whole);
        }
        return ints.size() == floats.size() ? AttrValue(ints) : AttrValue(floats);
    }

    Ints integers() { return Attrs{{"the list", list()}}.ints("the list"); }

    std::string nodeName() {
        expect('%');
        return peek() == '"' ? quotedText() : std::string(word());
    }

    std::string quotedText() {
        expect('"');
        std::string text;
        for (; m_at < m_text.size() && m_text[m_at] != '"'; ++m_at) {
            if (m_text[m_at] != '\\') {
                text += m_text[m_at];
                continue;
            }
            const auto code = numberIn<uint8_t>(m_text.substr(m_at + 1, 2), 16);
            if (!code || m_at + 2 >= m_text.size()) reject("a backslash must be followed by two hex digits");
            text += static_cast<char>(*code);
            m_at += 2;
        }
        expect('"');
        return text;
    }

    template <class T> static T number(std::string_view text) {
        const auto value = numberIn<T>(text);
        if (!value) reject("'{}' is not a number of the expected kind", text);
        return *value;
    }

    std::string_view word() {
        peek();
        const size_t end = std::min(m_text.find_first_of(" \t\r\n=,:[]{}()@%\";", m_at), m_text.size());
        if (end == m_at) reject("expected a name or a number");
        const std::string_view text = m_text.substr(m_at, end - m_at);
        m_at = end;
        return text;
    }

    /// The next character on this line, after spaces and comments.
    char peek() {
        m_at = std::min(m_text.find_first_not_of(" \t\r", m_at), m_text.size());
        if (m_at < m_text.size() && m_text[m_at] == ';') m_at = std::min(m_text.find('\n', m_at), m_text.size());
        return m_at < m_text.size() ? m_text[m_at] : '\0';
    }

    bool accept(char wanted) {
        if (peek() != wanted) return false;
        ++m_at;
        return true;
    }

    void expect(char wanted) {
        if (!accept(wanted)) reject("expected '{}'", wanted);
    }

    void skipLines() {
        while (accept('\n')) {}
    }

    std::string_view m_text;
    size_t m_at = 0;
    int m_depth = 0;
    OpLookup m_findOp;
};

} // namespace

Graph parseGraph(std::string_view text, const OpLookup& findOp) {
    Parser parser(text, findOp);
    try {
        Graph graph = parser.graph();
        parser.expectEnd();
        return graph;
    } catch (const Error& error) {
        reject("line {}: {}", parser.line(), error.what());
    }
}

AttrValue parseAttrValue(std::string_view text) {
    Parser parser(text, nullptr);
    AttrValue value = parser.attrValue();
    parser.expectEnd();
    return value;
}

} // namespace dg
