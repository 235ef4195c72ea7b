#include "engine/diagram/strip.h"
#include "engine/report/cards.h"
#include "engine/report/documents.h"
#include "engine/support/text.h"

namespace dg {
namespace {

constexpr const char* kGlanceStyle = R"(<style>
.delegraph { font: 14px/1.4 system-ui, sans-serif; color: #202124; background: #fff; padding: 12px; max-width: 62rem; border: 1px solid #e3e5e8; border-radius: 8px }
.delegraph .dg-muted { color: #5f6368; font-size: 13px }
.delegraph .dg-cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); gap: 10px; margin: 10px 0; overflow-wrap: anywhere }
.delegraph .dg-cards > div { background: #f6f7f8; border-top: 3px solid #9aa0a6; padding: 8px 12px }
.delegraph .dg-cards > .dg-yes { background: #e9f6f2; border-color: #23a58b }
.delegraph .dg-cards > .dg-no { background: #fcebea; border-color: #c5221f }
.delegraph .dg-figure { font-size: 20px; font-weight: 600 }
.delegraph .dg-graph { max-height: 30rem; overflow: auto; margin-top: 10px }
.delegraph .dg-graph svg { display: block; margin: auto; max-width: 100%; height: auto }
</style>
)";

std::string cardHtml(const char* question, const Answer& answer, const CardText& text) {
    return fmt::format(R"(<div class="dg-{1}" title="{2}"><b>{0}</b> {1}<div class="dg-figure">{3}</div>)"
                       R"(<div class="dg-muted">{4}</div></div>)",
                       question, answer.word(), asMarkup(answer.message), asMarkup(text.figure), asMarkup(text.detail));
}

std::string stripHtml(const Glance& glance) {
    constexpr double kHeight = 100, kLeastHeight = 5;
    const auto figures = figuresOf(glance.whole, glance.profile ? &*glance.profile : nullptr, glance.accuracy);
    const Strip timed = stripOf(glance.whole, figures, Measure::Time);
    const Strip strip = timed.isKnown ? timed : stripOf(glance.whole, figures, Measure::Macs);
    std::string bars;
    for (int place = 0; const Strip::Bar& bar : strip.bars) {
        const double height = std::max(bar.height * kHeight, kLeastHeight);
        const char* offNpu = bar.isOnCpu ? "#d9822b" : "#9aa0a6";
        bars +=
            fmt::format(R"(<rect x="{}" y="{:.1f}" width="0.85" height="{:.1f}" fill="{}"><title>{}</title></rect>)",
                        place++, kHeight - height, height, bar.isOnNpu ? "#23a58b" : offNpu,
                        asMarkup(fmt::format("{} · {} {}", bar.label, bar.figure, bar.reason)));
    }
    return fmt::format(R"(<div class="dg-muted">Each layer's {}, in running order: green on the NPU, orange on the CPU)"
                       R"(</div><svg viewBox="0 0 {} {}" preserveAspectRatio="none" style="width: 100%; height: 56px">)"
                       "{}</svg>",
                       timed.isKnown ? "estimated time" : "MACs", strip.bars.size(), kHeight, bars);
}

} // namespace

std::string glanceHtml(const Findings& findings, const Glance& glance) {
    const Compilation& compilation = *findings.compilation;
    const Assessment& answers = glance.assessment;
    const std::string cards =
        cardHtml("Is it right?", answers.right, rightCard(answers.right, compilation, glance.accuracy)) +
        cardHtml("Is it fast enough?", answers.fast, fastCard(glance.profile, compilation.recipe)) +
        cardHtml("Does it fit?", answers.fits, fitsCard(glance.profile, compilation.recipe));
    return fmt::format(R"({}<div class="delegraph"><b>{}</b> <span class="dg-muted">{} · {}</span>)"
                       R"(<div class="dg-cards">{}</div>{}<div class="dg-graph">{}</div></div>)",
                       kGlanceStyle, asMarkup(compilation.model->path.stem().string()),
                       asMarkup(compilation.target.title), findings.summary.headline(), cards, stripHtml(glance),
                       glance.graphSvg);
}

} // namespace dg
