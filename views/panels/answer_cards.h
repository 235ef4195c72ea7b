#pragma once

#include "engine/report/cards.h"
#include "views/document/document.h"

#include <QToolButton>

// Right, fast and fits, as three cards. A click opens the evidence, and a button offers what to do next.
namespace dg {

class AnswerCard : public QToolButton {
    Q_OBJECT
public:
    struct Offer {
        /// Empty if there is none.
        QString text, help;
        std::function<void()> run;
    };

    AnswerCard(const char* name, QString question);
    void present(const Answer& answer, const CardText& text, Offer offer);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_question;
    Answer m_answer;
    CardText m_text;
    Offer m_offer;
    QToolButton* m_button;
};

class AnswerCards : public QWidget {
    Q_OBJECT
public:
    explicit AnswerCards(Document& document);

signals:
    void timeWanted();
    void memoryWanted();
    void samplesWanted();

private:
    void refresh();
    void showRightness();
    AnswerCard::Offer offerForRight(const Answer& right);
    AnswerCard::Offer offerForFast(const Answer& fast);
    AnswerCard::Offer offerForFits(const Answer& fits);
    /// The offered remedy that lowers this figure the most, if any does.
    AnswerCard::Offer bestRemedy(double (*figure)(const CostFigures&));
    /// Asks for a number without blocking, and puts it into the recipe.
    void askForBudget(const QString& question, double suggested, void (*set)(Recipe&, double));

    Document& m_document;
    AnswerCard *m_right, *m_fast, *m_fits;
};

} // namespace dg
