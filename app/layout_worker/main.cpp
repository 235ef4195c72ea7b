// Reads one DOT graph on each line, and answers with a line that holds the x of each node's centre.
#include <graphviz/gvc.h>

#include <iostream>
#include <string>

int main() {
    GVC_t* context = gvContext();
    for (std::string line; std::getline(std::cin, line);) {
        Agraph_t* graph = agmemread(line.c_str());
        if (!graph || gvLayout(context, graph, "dot") != 0) return 1;
        for (Agnode_t* node = agfstnode(graph); node; node = agnxtnode(graph, node))
            std::cout << ND_coord(node).x << ' ';
        std::cout << '\n' << std::flush;
        gvFreeLayout(context, graph);
        agclose(graph);
    }
    return gvFreeContext(context);
}
