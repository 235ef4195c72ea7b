#include "engine/containers/pickle.h"

#include "engine/support/error.h"
#include "engine/support/limits.h"

#include <unordered_map>

namespace dg {
namespace {

using Object = Pickle::Object;
using enum Object::Kind;

/// Text is only ever used as a name, so the rest of a longer one is dropped.
constexpr size_t kLongestName = 1024;

/// The opcodes of protocols 2 to 5 that `torch.save` can write, as listed by Python's pickletools.
class Machine {
public:
    Machine(ByteView bytes, std::deque<Object>& objects) : m_rest(asText(bytes)), m_objects(objects) {}

    const Object* run() {
        for (auto opcode = unsignedOf(1); opcode != '.'; opcode = unsignedOf(1)) {
            // Each opcode makes at most one thing.
            if (++m_steps > limits::kPickleObjects)
                reject("the pickle holds more than {} objects", limits::kPickleObjects);
            step(opcode);
        }
        return &top();
    }

private:
    void step(uint64_t opcode) {
        switch (opcode) {
        case 0x80: return skip(1);
        case 0x95: return skip(8);
        case '(': return mark();
        case 'N': return push({});
        case 'G': return skip(8), push({});
        case 0x88: return push({Integer, 1});
        case 0x89: return push({Integer, 0});
        case 'K': return push({Integer, static_cast<int64_t>(unsignedOf(1))});
        case 'M': return push({Integer, static_cast<int64_t>(unsignedOf(2))});
        case 'J': return push({Integer, signedOf(4)});
        case 0x8a: return push({Integer, signedOf(unsignedOf(1))});
        case 'C':
        case 'U':
        case 0x8c: return pushText(unsignedOf(1));
        case 'B':
        case 'T':
        case 'X': return pushText(unsignedOf(4));
        case ')':
        case ']': return push({List});
        case '}': return push({Dict});
        case 't': return push({.kind = List, .items = popToMark()});
        case 0x85:
        case 0x86:
        case 0x87: return push({.kind = List, .items = pop(opcode - 0x84)});
        case 'a': return extendTop(pop(1));
        case 's': return extendTop(pop(2));
        case 'e':
        case 'u': return extendTop(popToMark());
        case 'c': {
            const std::string module = line();
            return push({.kind = Global, .text = module + "." + line()});
        }
        case 0x93: {
            const auto parts = pop(2);
            return push({.kind = Global, .text = (parts[0]->text + "." + parts[1]->text).substr(0, kLongestName)});
        }
        case 'R':
        case 0x81: return push({.kind = Call, .items = pop(2)});
        case 'b': return void(pop(1));
        case 'Q': return void(top()); // A persistent id stands for itself.
        case 'q': return remember(unsignedOf(1));
        case 'r': return remember(unsignedOf(4));
        case 0x94: return remember(m_memo.size());
        case 'h': return recall(unsignedOf(1));
        case 'j': return recall(unsignedOf(4));
        default: reject("the pickle uses opcode {:#x}, which torch.save does not write", opcode);
        }
    }

    std::string_view take(size_t count) {
        if (count > m_rest.size()) reject("the pickle is cut short");
        const std::string_view taken = m_rest.substr(0, count);
        m_rest.remove_prefix(count);
        return taken;
    }

    void skip(size_t count) { take(count); }

    std::string line() {
        std::string text(take(m_rest.find('\n')).substr(0, kLongestName));
        skip(1);
        return text;
    }

    uint64_t unsignedOf(size_t count) {
        const std::string_view digits = take(count);
        uint64_t value = 0;
        for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
            value = value << 8 | static_cast<uint8_t>(*digit);
        return value;
    }

    int64_t signedOf(size_t count) {
        const size_t spare = count == 0 || count >= 8 ? 0 : 64 - 8 * count;
        return static_cast<int64_t>(unsignedOf(count) << spare) >> spare;
    }

    void push(Object object) { m_stack.push_back(&m_objects.emplace_back(std::move(object))); }
    void pushText(size_t length) { push({.kind = Text, .text = std::string(take(length).substr(0, kLongestName))}); }

    void mark() {
        if (std::ssize(m_marks) > 4 * limits::kPickleDepth)
            reject("the pickle nests more than {} deep", limits::kPickleDepth);
        m_marks.push_back(m_stack.size());
    }

    Object& top() {
        if (m_stack.empty()) reject("the pickle is malformed");
        return *m_stack.back();
    }

    std::vector<const Object*> pop(size_t count) {
        if (count > m_stack.size()) reject("the pickle is malformed");
        std::vector<const Object*> items(m_stack.end() - static_cast<ptrdiff_t>(count), m_stack.end());
        m_stack.resize(m_stack.size() - count);
        return items;
    }

    std::vector<const Object*> popToMark() {
        if (m_marks.empty()) reject("the pickle is malformed");
        const size_t mark = m_marks.back();
        m_marks.pop_back();
        return pop(m_stack.size() - mark);
    }

    void extendTop(const std::vector<const Object*>& items) {
        top().items.insert(top().items.end(), items.begin(), items.end());
    }
    void remember(uint64_t key) { m_memo[key] = &top(); }

    void recall(uint64_t key) {
        if (!m_memo.contains(key)) reject("the pickle is malformed");
        m_stack.push_back(m_memo[key]);
    }

    std::string_view m_rest;
    int64_t m_steps = 0;
    std::deque<Object>& m_objects;
    std::vector<Object*> m_stack;
    std::vector<size_t> m_marks;
    std::unordered_map<uint64_t, Object*> m_memo;
};

} // namespace

const Object& Object::at(size_t index) const {
    if (index >= items.size()) reject("the pickle does not have the form that torch.save writes");
    return *items[index];
}

Pickle::Pickle(ByteView bytes) : m_root(Machine(bytes, m_objects).run()) {}

} // namespace dg
