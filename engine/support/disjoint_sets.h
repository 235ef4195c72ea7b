#pragma once

#include <algorithm>
#include <vector>

// Union-find.
namespace dg {

/// Sets of small integers that can be joined. Each set goes by its lowest member.
class DisjointSets {
public:
    int add() { return m_parents.emplace_back(static_cast<int>(m_parents.size())); }

    int find(int member) {
        while (m_parents[member] != member) {
            // Halving the path keeps later searches short.
            m_parents[member] = m_parents[m_parents[member]];
            member = m_parents[member];
        }
        return member;
    }

    void join(int a, int b) {
        a = find(a);
        b = find(b);
        m_parents[std::max(a, b)] = std::min(a, b);
    }

private:
    std::vector<int> m_parents;
};

} // namespace dg
