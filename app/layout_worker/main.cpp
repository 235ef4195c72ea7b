// Reads one DOT graph on each line, and answers with a line that holds the x of each node's centre.
#include <graphviz/gvc.h>

#include <iostream>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): it is Graphviz's.
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

int main() {
    // With its one plugin linked in, Graphviz needs no files of its own, so the program can be moved.
    const lt_symlist_t plugins[] = {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {}};
    GVC_t* context = gvContextPlugins(plugins, /*demand_loading=*/0);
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
