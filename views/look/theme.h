#pragma once

#include "engine/diagram/diagram.h"

#include <QColor>
#include <QPalette>

// The colours of the canvas and the panels, for a light or a dark palette.
namespace dg {

struct Theme {
    explicit Theme(const QPalette& palette);

    /// `amount` of `colour` over the background.
    QColor wash(const QColor& colour, double amount) const { return mix(background, colour, amount); }
    static QColor mix(const QColor& base, const QColor& colour, double amount);
    QColor kind(Diagram::Kind kind) const;
    /// From red at 10 dB to green at 40 dB.
    QColor error(double sqnrDb) const;
    /// From grey for no time, through amber, to red for the most.
    QColor heat(double share) const;

    /// Removed nodes go with `None`.
    QColor change(Change::Kind kind) const {
        return kind == Change::Kind::Added ? added : (kind == Change::Kind::Changed ? shared : danger);
    }

    bool dark;
    QColor background, card, text, faintText, outline, wire, selection, match, npu, cpu, danger, added, shared;
    /// Between the panels.
    QColor gutter;
};

} // namespace dg
