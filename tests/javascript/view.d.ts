// How the view uses the messages that `declarations.py` declares.

type Ask = keyof Questions;

// Python may ignore these. A need is asked again when its question changes, so they say what the answer depends on.
interface Dependencies {
  stamp?: number;
  position?: number;
  version?: number;
  isFinal?: boolean;
  isMarked?: boolean;
}

type Question<K extends Ask> = { ask: K } & Questions[K] & Omit<Dependencies, keyof Questions[K]>;
type Whole<K extends Ask> = Exclude<Answers[K], Again>;
type Answer<K extends Ask> = Again extends Answers[K] ? Whole<K> & Partial<Again> : Answers[K];

type Asker = <K extends Ask>(question: Question<K>) => Promise<Answer<K>>;
type LateAsker = <K extends Ask>(question: () => Question<K>) => Promise<Answer<K>>;
type KnownAnswers = { [K in Ask]?: Whole<K> };

interface Channel {
  ask: Asker;
  onnews?: (news: Envelope, isMine: boolean) => void;
  onlost?: (cause: string) => void;
  close(): void;
}

type ArchiveAnswers = {
  [K in Ask]?: (question: Question<K>, index: ArchiveIndex) => Whole<K> | Promise<Whole<K>>;
};

type View = import("./core/view.js").View;

// `core/moves.js` keeps the runs that it has worked out on the outline.
interface OutlineData {
  spans?: Array<{ pass: PassRow; first: number; last: number }>;
}

declare function checkedQuestion<K extends Ask>(ask: K, question: Question<K>): Question<K>;
